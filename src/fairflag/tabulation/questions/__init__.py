"""The reasons to ask what a column or a row means. Each module looks for one kind."""
