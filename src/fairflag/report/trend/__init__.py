"""A trend in words: where each gap stands now, how it got there, and each period."""
