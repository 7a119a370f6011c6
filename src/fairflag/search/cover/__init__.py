"""The descriptors' searches: sets of terms that cover the flagged and few others."""
