"""The geometry, graphs and trees that several detectors share."""
