"""An explanation in words: what is left of each gap, and what goes with the rest."""
