"""From a table to features, and on to a fitted detector or a comparison of several."""
