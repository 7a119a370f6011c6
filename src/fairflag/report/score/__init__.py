"""A score in words: its gaps at every cut, its averages, and what it means for each group."""
