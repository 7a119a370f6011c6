"""The five public tables on which fair detectors are judged, each sampled to 5% positives.

Credit and law are held out: choose no default on them.
"""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier

from fairflag.datasets import public

SHARE = 0.05
TABLES = ("Adult", "COMPAS", "dutch", "Credit", "law")
BOOSTING_SHARE = 0.3  # Of the rows, from which the boosted score learns. They are not used again.


class People(NamedTuple):
    """Features, protected attributes and outcomes."""

    X: pl.DataFrame
    groups: pl.DataFrame
    y: np.ndarray

    def take(self, rows):
        return People(self.X[rows], self.groups[rows], self.y[rows])

    def halves(self):
        """The rows to train on, and the unseen ones."""
        half = len(self.y) // 2
        return self.take(slice(half)), self.take(slice(half, None))


@cache
def whole_table(name):
    return {"Adult": adult, "COMPAS": compas, "dutch": dutch, "Credit": credit, "law": law}[name]()


def adult():
    frame = public.load_adult("all")
    race = frame["race"].replace_strict({"White": "White", "Black": "Black"}, default="Other")
    earns_more = (frame["income"] == ">50K").to_numpy()
    return People(frame.drop("sex", "race", "income"), frame.select("sex", race), earns_more)


def compas():
    frame = public.load_compas()
    features = frame.select("age", "^juv_.*$", "priors_count", "c_charge_degree", "^days_b.*$")
    groups = frame.select("sex", black=pl.col("race") == "African-American")
    return People(features, groups, frame["two_year_recid"].to_numpy() == 1)


def dutch():
    """Every column is a code, and is left a number, as `fit` reads it unless told otherwise."""
    frame = _read("dutch/dutch_census_2001.csv")
    features = frame.drop("sex", "country_birth", "occupation")
    has_high_level_job = (frame["occupation"] == "2_1").to_numpy()
    return People(features, frame.select("sex", "country_birth"), has_high_level_job)


def credit():
    frame = public.load_credit()
    groups = frame.select("sex", young=pl.col("age") <= 25)
    return People(frame.drop("sex", "age", "default"), groups, frame["default"].to_numpy() == 1)


def law():
    frame = _read("law/law_school_clean.csv")
    groups = frame.select(man=pl.col("male") == 1, white=pl.col("race") == "White")
    return People(frame.drop("male", "race", "pass_bar"), groups, frame["pass_bar"].to_numpy() == 0)


def sample(name, seed):
    """Every negative and enough positives to make 5%, in random order."""
    people = whole_table(name)
    rng = np.random.default_rng(seed)
    negatives = np.flatnonzero(~people.y)
    count = int(len(negatives) * SHARE / (1 - SHARE))
    positives = rng.choice(np.flatnonzero(people.y), count, replace=False)
    return people.take(rng.permutation(np.concatenate([negatives, positives])))


def as_matrix(X):
    """Each category becomes its place in the alphabet, which is enough for trees."""
    return X.with_columns(pl.col(pl.String).fill_null("").rank("dense")).to_numpy().astype(float)


def boosted_sample(name, seed):
    """A boosted model learns from some of the rows. The others come back with its `risk`."""
    people = sample(name, seed)
    used = round(BOOSTING_SHARE * len(people.y))
    matrix = as_matrix(people.X)
    model = HistGradientBoostingClassifier(max_iter=60, max_leaf_nodes=8, random_state=seed)
    risk = model.fit(matrix[:used], people.y[:used]).predict_proba(matrix)[:, 1]
    return people._replace(X=people.X.with_columns(risk=risk)).take(slice(used, None))


def compas_deciles(seed):
    """All of COMPAS in random order, with its own decile as the `risk`."""
    people = whole_table("COMPAS")
    scored = people._replace(X=people.X.with_columns(risk=public.load_compas()["decile_score"]))
    return scored.take(np.random.default_rng(seed).permutation(len(people.y)))


def _read(path):
    """These two tables have no loader. docs/detectors.md says where they come from."""
    return pl.read_csv(Path(os.environ["FAIRFLAG_DATA"]) / path)
