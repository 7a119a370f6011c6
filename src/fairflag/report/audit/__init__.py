"""An audit in words: the one summary behind its terminal text, its page and its plots."""
