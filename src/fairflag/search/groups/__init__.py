"""The audit's searches: every small conjunction of values, and boxes of any size."""
