"""A comparison of detectors in words: the one summary behind its text, its page and its plots."""
