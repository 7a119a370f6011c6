"""Files and frames, in and out. Nothing here knows of fairness."""
