"""The Adult census table with real detector flags, which tests and benchmarks share."""

from functools import cache

import numpy as np
import polars as pl

from fairflag.datasets.public import load_adult

NUMERIC = ["age", "fnlwgt", "education-num", "capital-gain", "capital-loss", "hours-per-week"]
FIVE = ["education", "marital-status", "relationship", "race", "sex"]  # Davidson and Ravi's
SIX = [*FIVE, "age-band"]
NINE = [*SIX, "native-country", "workclass", "occupation"]
FLAG_RATE = 0.05

_AGE_BANDS = {25: "17-24", 35: "25-34", 45: "35-44", 55: "45-54", 65: "55-64", 200: "65+"}


def standardised_features(frame):
    """The numeric columns, each with mean 0 and standard deviation 1."""
    features = frame.select(NUMERIC).to_numpy().astype(float)
    return (features - features.mean(axis=0)) / features.std(axis=0)


def flag_highest(scores, rate=FLAG_RATE):
    """Flag the highest scores, in a number rounded to the nearest. Ties go to earlier rows."""
    flags = np.zeros(len(scores), dtype=bool)
    flags[np.argsort(-scores, kind="stable")[: round(rate * len(scores))]] = True
    return flags


@cache
def flagged_adult():
    """Adult's 32,561 rows with `age-band`, LOF's `score`, and its top 5% as `flag`."""
    from sklearn.neighbors import LocalOutlierFactor

    frame = load_adult()
    detector = LocalOutlierFactor(n_neighbors=20).fit(standardised_features(frame))
    scores = -detector.negative_outlier_factor_
    bands = np.array(list(_AGE_BANDS.values()))[np.digitize(frame["age"], list(_AGE_BANDS))]
    return frame.with_columns(
        pl.Series("age-band", bands),
        pl.Series("score", scores),
        pl.Series("flag", flag_highest(scores)),
    )
