"""Slow, obvious twins of `tabulate`, and seeded tables to try both on."""

import math
from bisect import bisect_right
from collections import defaultdict

import numpy as np


def top_cut(scores, size):
    return sorted(scores, reverse=True)[size - 1]


def person_outcome(labels):
    if True in labels:
        return True
    return None if None in labels else False


def tally(rows, keys, metric="flag-rate", unit=None):
    """{values of keys: (denominator, numerator)}, from dicts with a `flag` and a `label`."""
    people = defaultdict(list)
    for place, row in enumerate(rows):
        people[row[unit] if unit else place].append(row)
    cells = defaultdict(lambda: [0, 0])
    for records in people.values():
        flagged = any(row["flag"] for row in records)
        outcome = person_outcome([row.get("label") for row in records])
        verdict = person_outcome([row.get("label") for row in records if row["flag"]])
        counted, hit = {
            "flag-rate": (True, flagged),
            "false-positive-rate": (outcome is False, flagged),
            "miss-rate": (outcome is True, not flagged),
            "false-discovery-rate": (flagged and verdict is not None, verdict is False),
        }[metric]
        if counted:
            cell = cells[tuple(records[0][key] for key in keys)]
            cell[0] += 1
            cell[1] += hit
    return {key: tuple(cell) for key, cell in cells.items()}


def range_of(number, cuts, names):
    return None if number is None or math.isnan(number) else names[bisect_right(cuts, number)]


def counts(cells, tally=None):
    """Cells as {values: (denominator, numerator)}, added up over strata."""
    rows, hits = (cells.rows, cells.flagged) if tally is None else (tally.rows, tally.hits)
    found = defaultdict(lambda: np.zeros(2, int))
    for codes, *pair in zip(cells.codes, rows, hits, strict=True):
        values = (a.values[code] for a, code in zip(cells.attributes, codes, strict=True))
        found[tuple(values)] += pair
    return {key: tuple(map(int, pair)) for key, pair in found.items() if pair[0]}


def everything(cells):
    """All that an audit can see in cells, as plain values."""

    def listed(tally):
        return tally and (tally.rows.tolist(), tally.hits.tolist())

    return {
        "attributes": cells.attributes,
        "arrays": [a.tolist() for a in (cells.codes, cells.strata, cells.rows, cells.flagged)],
        "design": cells.design,
        "outcomes": listed(cells.outcomes),
        "records": listed(cells.records),
        "cutoffs": [
            (cut.threshold, cut.share_flagged, cut.chosen, listed(cut.tally))
            for cut in cells.cutoffs
        ],
    }


def claims(size, seed=0):
    """Columns for every role, with gaps, odd spellings and ties. A customer's traits are fixed."""
    random = np.random.default_rng(seed)
    customer = random.integers(0, max(2, size // 3), size)

    def trait(values):
        return [values[place] for place in random.integers(0, len(values), size)[customer]]

    spellings = {"F": ["F", "F", "F", "f "], "M": ["M"], None: [None, ""]}
    return {
        "customer": [f"c{number}" for number in customer],
        "sex": [
            spellings[sex][random.integers(len(spellings[sex]))] for sex in trait([*spellings])
        ],
        "abroad": trait([True, False]),
        "region": trait([1, 2, 10]),
        "age": trait([*map(float, range(18, 80)), None]),
        "income": trait([*np.round(random.lognormal(10, 1, 500), 2).tolist(), None]),
        "paid": trait([*(f"{euros},5" for euros in range(40)), "1.250,75", "n/a", "none"]),
        "risk": np.round(random.normal(size=size), 2).tolist(),
        "alert": (random.random(size) < 0.2).astype(int).tolist(),
        "fraud": random.choice(np.array(["yes", "no", "no", "no", None]), size).tolist(),
        "people": random.integers(0, 4, size).tolist(),
    }


DESIGNS = {
    "flag": {"protected": ["sex", "abroad", "region"], "flag": "alert", "label": "fraud"},
    "top": {
        "protected": ["sex", "income", "age"],
        "bins": {"age": [25, 45]},
        "controls": ["region"],
        "score": "risk",
        "top": "10%",
        "count": "people",
    },
    "unit": {
        "protected": ["sex", "paid", "abroad"],
        "controls": ["region"],
        "score": "risk",
        "threshold": -1,
        "low_is_outlier": True,
        "unit": "customer",
        "label": "fraud",
        "metric": "false-positive-rate",
    },
}
