"""Write applicants.csv, the invented table that hiring.toml audits."""

import numpy as np
import polars as pl

APPLICANTS = 20_000
SHARE_SELECTED = 0.3
# Each value's share of the applicants, and how far the tool shifts its scores.
SEXES = {"Female": (0.47, -0.05), "Male": (0.5, 0.0), "Unknown": (0.03, 0.0)}
RACES = {
    "Asian": (0.14, 0.05),
    "Black or African American": (0.18, -0.3),
    "Hispanic or Latino": (0.22, -0.05),
    "Native American or Alaska Native": (0.005, 0.0),
    "Native Hawaiian or Pacific Islander": (0.005, 0.0),
    "Two or More Races": (0.04, 0.0),
    "White": (0.36, 0.0),
    "Unknown": (0.05, 0.0),
}

rng = np.random.default_rng(144)
table = {}
score = rng.normal(size=APPLICANTS)
for column, values in {"sex": SEXES, "race": RACES}.items():
    shares, shifts = np.array(list(values.values())).T
    drawn = rng.choice(len(values), APPLICANTS, p=shares)
    table[column] = np.array(list(values))[drawn]
    score += shifts[drawn]

table["score"] = (50 + 10 * score).round(1)
table["selected"] = table["score"] > np.quantile(table["score"], 1 - SHARE_SELECTED)
pl.DataFrame(table).write_csv("applicants.csv")
