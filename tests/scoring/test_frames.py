import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from extracts import FEATURES, messy_claims, with_cells

from fairflag import InputError
from fairflag.detectors import FairOD, FairRescorer, Wrapped
from fairflag.scoring import score_frame

CLAIMS = with_cells(messy_claims(1000), "amount", {4: None}).cast(
    {"hours": pl.Float64, "amount": pl.Float64}
)
NEW = with_cells(CLAIMS.drop("sex", "age"), "channel", {1: None, 2: "fax"})


def fitted(kind):
    return kind(random_state=0).fit(CLAIMS[list(FEATURES)], sensitive_features=CLAIMS["sex"])


@pytest.fixture(scope="module")
def forest():
    return fitted(Wrapped)


@pytest.fixture(scope="module", params=[FairOD, FairRescorer])
def fair(request):
    return fitted(request.param)


def assert_scored_as_in_memory(scored, detector):
    scored = scored.sort("claim_id")
    assert scored[NEW.columns].equals(NEW)
    np.testing.assert_allclose(scored["fairflag_score"], detector.outlier_score(NEW), rtol=1e-12)
    np.testing.assert_array_equal(scored["fairflag_flag"], detector.predict(NEW) == -1)
    expected = score_frame(detector, NEW, reasons=1)["fairflag_reason_1"]
    assert scored["fairflag_reason_1"].to_list() == expected.to_list()


def test_a_dict_is_one_row_and_comes_back_as_a_dict(forest):
    expected = score_frame(forest, NEW, reasons=1)
    for at in (1, 4, int(expected["fairflag_flag"].arg_max())):
        assert score_frame(forest, NEW.row(at, named=True), reasons=1) == expected.row(
            at, named=True
        )
    with pytest.raises(InputError, match="one row"):
        score_frame(forest, NEW.to_dict())


def test_a_queue_of_fixed_size_needs_the_frame_in_memory(fair):
    scored = score_frame(fair, NEW, top=80, reasons=1)
    assert scored["fairflag_flag"].sum() == 80
    assert scored.top_k(80, by="fairflag_score")["fairflag_flag"].min() == 1
    moves = scored["fairflag_evening"]
    assert (moves == "added").sum() == (moves == "removed").sum() > 0
    with pytest.raises(InputError, match="in memory"):
        score_frame(fair, NEW.lazy(), top=80)


def test_a_blank_column_is_refused_and_a_strange_share_is_warned_of(forest):
    with pytest.raises(InputError, match="needs 'channel', but every row is empty"):
        score_frame(forest, NEW.with_columns(channel=None))
    with pytest.warns(UserWarning, match="changed its scale"):
        score_frame(forest, NEW.with_columns(pl.col("hours", "amount") * 100))


@pytest.mark.parametrize("convert", ["clone", "lazy", "to_pandas", "to_arrow"])
def test_a_frame_comes_back_as_its_own_kind(forest, convert):
    frame = getattr(NEW, convert)()
    scored = score_frame(forest, frame, reasons=1)
    assert type(scored) is type(frame)
    assert_scored_as_in_memory(
        scored.collect() if convert == "lazy" else pl.DataFrame(scored), forest
    )


@pytest.mark.slow
@pytest.mark.cluster
def test_dask_gives_the_scores_of_memory(fair, dask_client):
    frame = dd.from_pandas(NEW.to_pandas(), npartitions=4)
    scored = score_frame(fair, dd.concat([frame, frame[frame["hours"] > 1000]]), reasons=1)
    assert scored.npartitions == 8
    assert_scored_as_in_memory(pl.DataFrame(dask_client.compute(scored).result()), fair)


@pytest.mark.slow
@pytest.mark.cluster
def test_spark_gives_the_scores_of_memory(fair, spark):
    scored = score_frame(fair, spark.createDataFrame(NEW.to_pandas()).repartition(3), reasons=1)
    assert_scored_as_in_memory(pl.DataFrame(scored.toArrow()), fair)


def test_reasons_name_the_odd_columns_whoever_else_is_scored(fair):
    rows = NEW.head(200).with_columns(NEW["amount"].head(200).clone().scatter(7, 1e4))
    scored = score_frame(fair, rows, reasons=5)
    assert (scored[7, "fairflag_reason_1"], scored[7, "fairflag_reason_5"]) == ("amount", None)
    assert (
        scored["fairflag_reason_1"]
        .is_not_null()
        .equals(scored["fairflag_flag"] == 1, check_names=False)
    )
    reasons = pl.col("^fairflag_reason.*$")
    for row in scored["fairflag_flag"].eq(1).arg_true():
        assert (
            score_frame(fair, rows[row], reasons=5)
            .select(reasons)
            .equals(scored[row].select(reasons))
        )


def test_evening_says_which_flags_differ_from_the_bases(fair, forest):
    scored = score_frame(fair, NEW, reasons=1)
    now, before = fair.predict(NEW) == -1, fair.base_.predict(NEW) == -1
    expected = np.select([now & ~before, before & ~now], ["added", "removed"], "")
    assert set(expected) == {"added", "removed", ""}
    assert scored["fairflag_evening"].fill_null("").to_list() == expected.tolist()
    assert "fairflag_evening" not in score_frame(forest, NEW, reasons=1)


def test_an_arrow_batch_is_scored_as_spark_hands_it_over(forest):
    (batch,) = NEW.rechunk().to_arrow().to_batches()
    assert_scored_as_in_memory(pl.DataFrame(score_frame(forest, batch, reasons=1)), forest)


def test_a_lazy_frame_is_refused_before_anything_runs(forest):
    with pytest.raises(InputError, match="amount"):
        score_frame(forest, dd.from_pandas(NEW.drop("amount").to_pandas(), npartitions=2))


def test_no_column_is_overwritten(forest):
    scored = score_frame(forest, NEW)
    with pytest.raises(InputError, match="prefix="):
        score_frame(forest, scored.rename(str.upper))
    assert score_frame(forest, scored, prefix="new_").columns[-4:] == [
        "fairflag_score",
        "fairflag_flag",
        "new_score",
        "new_flag",
    ]


def test_what_has_no_column_names_is_refused(forest):
    numbers = CLAIMS["hours", "amount"].to_numpy()
    with pytest.raises(InputError, match="Cannot score a ndarray"):
        score_frame(forest, numbers)
    with pytest.raises(InputError, match="knows no column names"):
        score_frame(Wrapped().fit(numbers), NEW)
