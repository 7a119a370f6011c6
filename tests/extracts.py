"""A simulated extract with the clutter of a real one, all as text."""

import numpy as np
import polars as pl

from fairflag.modelling.extract import read_extract
from fairflag.settings.training import ExtractSettings

FEATURES = {"hours": "number", "amount": "number", "zip": "category", "channel": "category"}


def extract_of(data, settings, **roles):
    return read_extract(data, ExtractSettings(**settings), **roles)


def messy_claims(rows=1000, seed=0):
    """Women work fewer hours, which makes them outliers. Fraud only raises the amount."""
    rng = np.random.default_rng(seed)
    female, fraud = rng.random(rows) < 0.2, rng.random(rows) < 0.04
    words = ["called", "client", "about", "the", "late", "letter", "again"]
    columns = {
        "claim_id": [f"C{number:06}" for number in range(rows)],
        "sex": np.where(female, "F", "M"),
        "age": rng.integers(18, 67, rows),
        "filed": (np.datetime64("2024-01-01") + rng.integers(0, 365, rows)).astype(str),
        "hours": rng.normal(np.where(female, 22, 40), 5).round(1),
        "amount": rng.normal(np.where(fraud, 400, 0), 60).round(2),
        "zip": rng.choice(["02134", "10001", "94110"], rows),
        "channel": rng.choice(["web", "phone"], rows, p=[0.6, 0.4]),
        "summary": [" ".join(rng.choice(words, 6)) for _ in range(rows)],
        "fraud": fraud.astype(int),
    }
    return pl.DataFrame(columns).cast(pl.String)


def with_cells(frame, column, cells):
    """The frame with some cells replaced, given as {row: text}."""
    return frame.with_columns(frame[column].clone().scatter(list(cells), list(cells.values())))
