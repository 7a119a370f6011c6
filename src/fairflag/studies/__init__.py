"""Several commands on one table, from one plan and into one report."""
