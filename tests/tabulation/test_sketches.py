"""One pass around guessed cuts gives the cells of the exact route, right guess or wrong."""

from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from naive_tables import everything, top_cut

from fairflag import InputError, tabulate
from fairflag.io import rows
from fairflag.tabulation import score_cuts, sketches, source

SIZE = 20_000
SCORES = {
    "smooth": lambda random: random.normal(size=SIZE),
    "tied": lambda random: random.random(SIZE).round(2),
    "mostly zero": lambda random: random.random(SIZE) * (random.random(SIZE) < 0.08),
    "every magnitude": lambda random: (
        random.normal(size=SIZE) * 10.0 ** random.integers(-99, 99, SIZE)
    ),
    "single precision": lambda random: random.random(SIZE, np.float32),
    "rising": lambda random: np.sort(random.normal(size=SIZE)),
    "falling": lambda random: -np.sort(random.normal(size=SIZE)),
}
CUTS = [{"top": "5%"}, {"top": 7}, {"top": "7%", "low_is_outlier": True}, {"threshold": 0.7}]
CUTS += [{"above": "median"}]


def table(shape):
    random = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "risk": SCORES[shape](random),
            "sex": pl.Series(["F", "f ", "M", None]).gather(random.integers(4, size=SIZE)),
            "age": random.integers(18, 90, SIZE),
        }
    )


def as_if_large(data, **roles):
    """The cells, and for each sketch whether it settled the cuts without another pass."""
    settled, settle = [], sketches.Sketch.rows

    def watched(*arguments):
        settled.append((found := settle(*arguments)) is not None)
        return found

    with (
        patch.object(rows, "SAMPLE_ROWS", 1_000),
        patch.object(rows, "FEW_COMBINATIONS", 500),
        patch.object(source, "SAMPLE_ROWS", 1_000),
        patch.object(score_cuts, "GUIDING_ROWS", 4_000),
        patch.object(sketches.Sketch, "rows", watched),
    ):
        return tabulate(data, **roles), settled


@pytest.mark.parametrize("cut", CUTS, ids=str)
@pytest.mark.parametrize("shape", SCORES)
def test_a_sketch_changes_nothing(shape, cut):
    frame, roles = table(shape), {"protected": ["sex", "age"], "score": "risk", **cut}
    roles["accept"] = "risk"  # However large a tie is.
    if shape == "mostly zero" and "low_is_outlier" in cut:
        frame = frame.with_columns(-pl.col("risk"))
    assert everything(as_if_large(frame, **roles)[0]) == everything(tabulate(frame, **roles))


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize(("shape", "one_pass"), [("smooth", True), ("rising", False)])
def test_a_file_takes_one_pass_unless_its_opening_rows_mislead(tmp_path, kind, shape, one_pass):
    frame, path = table(shape), tmp_path / f"alerts.{kind}"
    getattr(frame, f"write_{kind}")(path)
    cells, settled = as_if_large(path, protected="sex", score="risk", top="5%")
    cut = top_cut(frame["risk"].to_list(), SIZE // 20)
    men = frame.filter(pl.col("sex") == "M", pl.col("risk") >= cut).height
    assert settled == [one_pass]
    assert (cells.flagged.sum(), cells.flagged[1]) == (SIZE // 20, men)


def test_a_late_score_that_reads_otherwise_is_not_lost():
    frame = table("smooth").with_columns(pl.col("risk").cast(pl.String))
    roles = {"protected": "sex", "score": "risk", "top": 1}
    frame[SIZE - 1, "risk"] = "$1,250.50"
    assert "at or above 1250.5" in as_if_large(frame, **roles)[0].reading.notes[0]
    frame[SIZE - 1, "risk"] = "NaN"
    with pytest.raises(InputError, match=r"Row 19,999 .* holds 'NaN'"):
        as_if_large(frame, **roles)
