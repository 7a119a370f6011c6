"""What a column holds: missing values, numbers, dates, kinds and groups."""
