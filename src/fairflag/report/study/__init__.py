"""The report of a study: a summary of all its parts, and then each part."""
