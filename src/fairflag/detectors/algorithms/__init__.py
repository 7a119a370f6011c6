"""The distances, graphs and trees that several detectors share."""
