"""Seeded tables for the audit's tests."""

from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl
from hypothesis import strategies as st
from scipy.special import expit

import fairflag


class Table(NamedTuple):
    codes: np.ndarray
    sizes: np.ndarray
    ordered: np.ndarray
    rows: np.ndarray
    flagged: np.ndarray
    strata: np.ndarray


@st.composite
def tables(draw, most_strata=1):
    """Small random cells. Low counts make ties common."""
    sizes = np.array(draw(st.lists(st.integers(1, 4), min_size=1, max_size=4)), np.int32)
    ordered = np.array([draw(st.sampled_from([0, 0, size - 1, size])) for size in sizes], np.int32)
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    grid = np.array(list(product(range(draw(st.integers(1, most_strata))), *map(range, sizes))))
    kept = rng.random(len(grid)) < draw(st.sampled_from([0.4, 1.0]))
    kept[0] = True
    grid = grid[kept].astype(np.int32)
    rows = rng.integers(1, draw(st.sampled_from([1, 3, 40])) + 1, len(grid))
    flagged = rng.binomial(rows, rng.random(len(grid)) * draw(st.sampled_from([0.2, 1.0])))
    strata = np.unique(grid[:, 0], return_inverse=True)[1].astype(np.int32)
    return Table(np.ascontiguousarray(grid[:, 1:]), sizes, ordered, rows, flagged, strata)


def population(size, shares, rate, seed=0):
    """Counts of flagged and unflagged people with independent attributes.

    `shares` maps each attribute to its values' shares, and `rate` gives a person's flag rate.
    """
    rng = np.random.default_rng(seed)
    kinds = [dict(zip(shares, values, strict=True)) for values in product(*shares.values())]
    weights = np.array([np.prod([shares[name][kind[name]] for name in kind]) for kind in kinds])
    people = rng.multinomial(size, weights / weights.sum())
    flags = rng.binomial(people, [rate(kind) for kind in kinds])
    return pl.DataFrame(
        {**kind, "flag": flag, "people": int(count)}
        for kind, rows, flagged in zip(kinds, people, flags, strict=True)
        for flag, count in ((1, flagged), (0, rows - flagged))
    )


def audit_counts(counts, **options):
    """Audit a frame from `population`, on every column that has no other role."""
    roles = {"flag", "people", options.get("label"), *options.get("controls", ())}
    protected = [name for name in counts.columns if name not in roles]
    return fairflag.audit(counts, protected=protected, flag="flag", count="people", **options)


def proxied(direct=1.0, size=4_000, seed=0):
    """Flags follow the proxy. The decoy goes with the proxy, and more closely with sex."""
    rng = np.random.default_rng(seed)
    female = rng.random(size) < 0.4
    proxy = (female + rng.normal(size=size)).round(2)
    decoy = (0.7 * proxy + 0.7 * female + rng.normal(0, 0.7, size)).round(2)
    flag = rng.random(size) < 0.6 * expit(1.5 * proxy - 1.5) * np.where(female, direct, 1)
    columns = {"proxy": proxy, "decoy": decoy, "town": rng.choice(list("abc"), size)}
    return pl.DataFrame({"sex": np.where(female, "F", "M"), "flag": flag, **columns})


SEX = {"sex": {"female": 0.5, "male": 0.5}}
REGION = {"region": {"north": 0.4, "south": 0.3, "east": 0.2, "west": 0.1}}
AGE = {"age": {"young": 0.3, "middle": 0.45, "old": 0.25}}
