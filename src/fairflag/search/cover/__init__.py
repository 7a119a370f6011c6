"""The descriptors' searches: sets of terms that cover the flagged and few others.

The cells that a descriptor leaves out are a box, whose refused terms are the descriptor's own. The
box's *cost* is the flagged people in it (β). Its *gain* is the unflagged people in it, which is all
the unflagged less α.
"""
