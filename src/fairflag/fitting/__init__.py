"""From a user's table to a trained detector: the methods by name, and the choice of features."""
