"""From a user's X and `sensitive_features` to the matrix that a detector reads."""
