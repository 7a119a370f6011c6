"""The text, page and plots of `explain` and `trend`."""
