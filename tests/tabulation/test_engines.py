"""Every engine gives the cells that the same rows give in memory."""

from datetime import datetime

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pytest
from asking import answered, flagged_of, questions_of
from naive_tables import DESIGNS, claims, everything
from populations import proxied

from fairflag import InputError, audit, audit_score, tabulate, trend
from fairflag.columns import quantiles
from fairflag.explaining import fetching
from fairflag.io import rows
from fairflag.settings.auditing import AuditCommandSettings
from fairflag.settings.follow_ups import TrendSettings
from fairflag.settings.roles import Roles
from fairflag.tabulation import source, splitting
from fairflag.tabulation.procedure import cells_of
from fairflag.tabulation.questions import count_table, recurrence

SIZE = 6_000
cluster = [pytest.mark.cluster, pytest.mark.slow]
CLUSTERS = [pytest.param(name, marks=cluster) for name in ("dask", "spark")]


@pytest.fixture(
    params=[
        "pandas",
        "pandas objects",
        "pandas nullable",
        "arrow",
        "lazy",
        "duckdb",
        *CLUSTERS,
    ]
)
def engine(request):
    def in_duckdb(frame):
        import duckdb

        return duckdb.connect().from_arrow(frame.to_arrow())

    def in_dask(frame):
        import dask.dataframe as dd

        request.getfixturevalue("dask_client")
        return dd.from_pandas(frame.to_pandas(), npartitions=3)

    return {
        "pandas": pl.DataFrame.to_pandas,
        "pandas objects": lambda frame: frame.to_pandas().astype(object),
        "pandas nullable": lambda frame: frame.to_pandas().convert_dtypes(),
        "arrow": pl.DataFrame.to_arrow,
        "lazy": pl.DataFrame.lazy,
        "duckdb": in_duckdb,
        "dask": in_dask,
        "spark": lambda frame: request.getfixturevalue("spark").createDataFrame(frame.to_arrow()),
    }[request.param]


@pytest.fixture
def seem_large(monkeypatch, request):
    """Call it to send a small table down the routes that a large one takes."""
    for module in (rows, splitting):  # A limit, which holds for a small table too.
        monkeypatch.setattr(module, "MAX_VALUES", 100)

    def shrink():
        for module in (rows, quantiles, source):
            monkeypatch.setattr(module, "SAMPLE_ROWS", 500)
        monkeypatch.setattr(rows, "FEW_COMBINATIONS", 250)
        monkeypatch.setattr(recurrence, "SAMPLE_ROWS", 500)
        monkeypatch.setattr(count_table, "SAMPLE_ROWS", 500)
        monkeypatch.setattr(rows, "HANDFUL", 50)
        # Splitting a bucket again repeats the first query, which a cluster takes seconds to plan.
        is_cluster = request.node.get_closest_marker("cluster")
        monkeypatch.setattr(quantiles, "BUCKETS", 2_048 if is_cluster else 256)

    return shrink


@pytest.mark.parametrize("design", DESIGNS)
def test_only_summaries_come_back_and_cells_equal_those_in_memory(
    engine, design, seem_large, monkeypatch
):
    frame = pl.DataFrame(claims(SIZE))
    expected = tabulate(frame, **DESIGNS[design])
    heights, fetch = [], rows.Rows.fetch

    def watched(self, query):
        heights.append((result := fetch(self, query)).height)
        return result

    seem_large()
    monkeypatch.setattr(rows.Rows, "fetch", watched)
    found = tabulate(engine(frame), **DESIGNS[design])
    assert everything(found) == everything(expected)
    assert found.reading.reconciliation == expected.reading.reconciliation
    assert found.reading.digest == expected.reading.digest
    assert max(heights) < SIZE / 2


def test_an_audit_of_every_cut_equals_that_in_memory(engine, seem_large):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"sex": rng.choice([*"FM"], SIZE), "risk": rng.lognormal(size=SIZE)})
    frame = frame.with_columns(fraud=rng.integers(2, size=SIZE), weight=rng.integers(1, 4, SIZE))
    roles = {"protected": "sex", "score": "risk", "label": "fraud", "weight": "weight"}
    expected = audit_score(frame, **roles).to_dict()
    seem_large()
    assert audit_score(engine(frame), **roles).to_dict() == expected


@pytest.mark.parametrize("design", DESIGNS)
def test_a_text_file_gives_the_same_cells_when_only_its_opening_is_held(
    design, seem_large, tmp_path
):
    path = tmp_path / "claims.csv"
    pl.DataFrame(claims(SIZE)).write_csv(path)
    expected = tabulate(path, **DESIGNS[design])
    seem_large()
    assert everything(tabulate(path, **DESIGNS[design])) == everything(expected)


def test_nan_and_null_are_one_missing_value(engine):
    frame = pl.DataFrame({"code": [1.0, None, float("nan"), 1.0], "alert": [0, 1, 0, 1]})
    cells = tabulate(engine(frame), protected="code", flag="alert")
    assert (cells.attributes[0].values, cells.rows.tolist()) == (("1", None), [2, 2])


def test_a_nan_score_is_refused(engine):
    frame = pl.DataFrame({"sex": ["F", "M", "F"], "risk": [0.1, float("nan"), 0.9]})
    with pytest.raises(InputError, match="'risk' is empty"):
        tabulate(engine(frame), protected="sex", score="risk", threshold=0.5)


def test_a_unit_whose_values_differ_is_refused(engine):
    frame = pl.DataFrame({"id": [1, 1, 2], "sex": ["F", None, "M"], "alert": [0, 1, 0]})
    with pytest.raises(InputError, match="For 1 person, 'sex' differs"):
        tabulate(engine(frame), protected="sex", flag="alert", unit="id")


def test_numbers_in_text_are_read_alike(engine):
    risks = ["1.250,5 €", "(2,5)", "3-", "−4", "57,3%"]
    frame = pl.DataFrame({"case": range(5), "risk": risks})
    cells = tabulate(engine(frame), protected="case", score="risk", top=3)
    assert cells.flagged.tolist() == [1, 1, 0, 0, 1]
    assert [cut.threshold for cut in cells.cutoffs] == [0.573, -2.5, -3]


def test_odd_column_names(engine):
    frame = pl.DataFrame({"^a.b$": ["F", "M", "F"], "people": [1, 1, 2], "The Level ": [0, 1, 1]})
    cells = tabulate(engine(frame), protected=["^a.b$", "people"], flag="the level")
    assert cells.flagged.tolist() == [0, 1, 1]


def test_an_array_cannot_join_rows_that_have_no_order():
    import duckdb

    relation = duckdb.connect().from_df(pd.DataFrame({"sex": ["F", "M"]}))
    assert isinstance(nw.from_native(relation), nw.LazyFrame)
    with pytest.raises(InputError, match="no fixed order"):
        tabulate(relation, protected="sex", flag=[0, 1])


def test_a_continuous_control_is_cut_alike(seem_large):
    import duckdb

    frame, roles = pl.DataFrame(claims(SIZE)), {"protected": "sex", "controls": ["income"]}
    frame = frame.with_columns(pl.col("income") + pl.int_range(SIZE) / SIZE)
    expected = tabulate(frame, flag="alert", **roles)
    seem_large()
    found = tabulate(duckdb.from_arrow(frame), flag="alert", **roles)
    assert everything(found) == everything(expected)
    assert 30 < found.strata.max() <= 50


def test_where_and_missing_are_applied_in_the_engine(engine, seem_large):
    frame = pl.DataFrame(claims(SIZE)).with_row_index("row").cast({"row": pl.Int64})
    frame = frame.with_columns(
        desk=pl.Series(["A", "a ", "B", None, "C"] * (SIZE // 5)),
        code=pl.Series([1, 2, 999] * (SIZE // 3)),
        alert=pl.Series(["1", "0", "0", None, "0", "NA", "0", "1"] * (SIZE // 8)),
    )
    kept = [row for row in range(100, SIZE) if row % 5 not in (0, 1) and row != 102]
    people = [row for row in kept if row % 8 not in (3, 5)]
    seem_large()
    cells = tabulate(
        engine(frame),
        protected="code",
        flag="alert",
        where=["row>=100", "desk!=A", "row!=102"],
        missing="code=999",
        blank_flag="skip",
    )
    assert cells.attributes[0].values == ("1", "2", None)
    assert cells.flagged.tolist() == [
        sum(row % 3 == code and row % 8 in (0, 7) for row in people) for code in range(3)
    ]
    steps = [SIZE, SIZE * 2 // 5, 1, 60, len(kept) - len(people), len(people)]
    assert [count for _, count in cells.reading.reconciliation] == steps


def test_flagged_counts_are_read_in_the_engine(engine):
    frame = pl.DataFrame({"who": [*"aba"], "stopped": [3, 0, 4], "people": [10, 20, 30]})
    cells = tabulate(engine(frame), protected="who", flagged_count="stopped", count="people")
    assert (cells.flagged.tolist(), cells.rows.tolist()) == ([7, 0], [40, 20])


def dated_rows():
    table = proxied(1.4, SIZE).with_row_index("case").cast({"case": pl.Int64})
    day = pl.when(pl.col("case") > 9).then(pl.date(2020, pl.col("case") % 3 + 1, 28))
    return table.with_columns(day=day, text=day.dt.strftime("%d/%m/%Y"))


def same_trend(engine, **roles):
    own, usual = (trend(t, protected="sex", **roles) for t in (engine(dated_rows()), dated_rows()))
    return own.periods == ("2020-01", "2020-02", "2020-03") and own.groups == usual.groups


def test_a_trend_is_the_same_in_every_engine(engine):
    assert same_trend(engine, by="day:month", flag="flag")


@pytest.mark.parametrize("engine", ["pandas objects", "duckdb"], indirect=True)
def test_a_trend_of_units_and_of_each_periods_top_scores(engine):
    roles = {"score": "proxy", "top": "10%", "cut_each_period": True}
    assert same_trend(engine, by="text:month", unit="case", **roles)


def test_rows_thinned_in_any_engine_stand_for_all_of_them(engine, monkeypatch, request):
    monkeypatch.setattr(fetching, "MOST_ROWS", 100)
    monkeypatch.setattr(fetching, "MOST_IN_CLASS", 300)
    monkeypatch.setattr(rows.Rows, "repeats", lambda *_: False)
    # Half of the rows are alike, so they stay or go together.
    table = dated_rows().select("sex", "flag", proxy=pl.col("case") * (pl.col("case") % 2))
    roles = {"protected": "sex", "flag": "flag"}
    audited = audit(table, **roles)

    def fetch(data):
        opened = source.open_input(engine(data), Roles(**roles), ["proxy"])
        return fetching.fetch_rows(opened, audited.cells, audited.findings, {"x": "proxy"}, 0).sort(
            "x"
        )

    fetched = fetch(table)
    assert fetched.height < 0.85 * SIZE
    assert fetched["people"].sum() == pytest.approx(SIZE, rel=0.1)
    assert fetched.filter(x=0)["people"].sum() == pytest.approx(SIZE / 2, rel=0.02)
    if not request.node.get_closest_marker("cluster"):
        assert fetch(table.reverse())["x"].equals(fetched["x"])


def test_a_unit_is_one_person_whatever_its_margins(engine):
    frame = pl.DataFrame(
        {"id": ["a", "a\u00a0", "b", "\tb"], "sex": [*"FFMM"], "alert": [1, 0, 0, 0]}
    )
    assert tabulate(engine(frame), protected="sex", flag="alert", unit="id").rows.tolist() == [1, 1]


@pytest.mark.parametrize("name", ["duckdb", pytest.param("spark", marks=cluster)])
def test_a_collation_merges_no_values_and_an_unused_name_may_repeat(name, request):
    import duckdb

    run = duckdb.sql if name == "duckdb" else request.getfixturevalue("spark").sql
    collation = "noaccent" if name == "duckdb" else "unicode_ai"
    rows = run(
        f"select a collate {collation} as land, b as alert, 1 as x, 2 as x "
        "from (values ('Peru', 1), ('Perú', 0), ('Perú', 0)) as t(a, b)"
    )
    cells = tabulate(rows, protected="land", flag="alert")
    assert (cells.attributes[0].values, cells.rows.tolist()) == (("Peru", "Perú"), [1, 2])


@pytest.mark.filterwarnings("error:.*has match groups")  # pandas would say so for each partition.
def test_rules_are_applied_in_the_engine(engine, seem_large):
    frame = dated_rows().with_columns(result=pl.Series(["held|fined", "fined", None] * (SIZE // 3)))
    rules = ["hit=yes if result~held", "hit=yes if case>=5000 and sex=F", "hit=no"]
    rules += ["sex=X if day=2020-02", "case=0 if case<10"]
    roles = {"protected": "sex", "flag": "hit", "derive": rules, "where": ["case!=0"]}
    expected = tabulate(frame, **roles)
    seem_large()
    found = tabulate(engine(frame), **roles)
    assert everything(found) == everything(expected)
    assert found.reading.reconciliation == expected.reading.reconciliation
    assert (found.attributes[0].values, found.rows.sum()) == (("F", "M", "X"), SIZE - 10)


@pytest.mark.parametrize("engine", ["pandas", "duckdb", *CLUSTERS], indirect=True)
def test_questions_are_asked_and_answered_in_the_engine(engine):
    rows = {"sex": ["F", "M", "All", "X"], "n": [900, 800, 1750, 50], "k": [90.2, 40, 130, None]}
    cells = answered(engine(pl.DataFrame(rows)), protected="sex", count="n", flagged_count="k")
    assert flagged_of(cells) == (130, 1700)

    visits = dated_rows().select(person=pl.col("case") // 4 + 1000)
    visits = visits.with_columns(sex=pl.col("person") % 2, flag=pl.col("person") % 7 == 0)
    [question] = questions_of(engine(visits), protected="sex", flag="flag")
    assert question.column == "person"
    visits[0, "sex"] = 1
    roles = {"protected": "sex", "flag": "flag", "unit": "person", "skip_changing": True}
    assert tabulate(engine(visits), **roles).rows.sum() == SIZE // 4 - 1


@pytest.mark.parametrize("name", ["lazy", "duckdb", *CLUSTERS])
def test_times_are_those_of_their_own_zone(name, request):
    zone = "Pacific/Auckland"
    hours = pl.datetime_range(datetime(2020, 6, 29), datetime(2020, 7, 2, 23), "1h", eager=True)
    frame = pl.DataFrame({"t": hours.dt.replace_time_zone(zone), "sex": [*"FM"] * 48})
    frame = frame.with_columns(flag=pl.col("t").dt.hour() < 6)
    if name == "duckdb":
        import duckdb

        connection = duckdb.connect()
        connection.sql(f"set TimeZone = '{zone}'")
        data = connection.from_arrow(frame.to_arrow())
    elif name == "spark":
        spark = request.getfixturevalue("spark")
        earlier = spark.conf.get("spark.sql.session.timeZone")
        request.addfinalizer(lambda: spark.conf.set("spark.sql.session.timeZone", earlier))
        spark.conf.set("spark.sql.session.timeZone", zone)
        data = spark.createDataFrame(frame.to_arrow())
    elif name == "dask":
        import dask.dataframe as dd

        request.getfixturevalue("dask_client")
        data = dd.from_pandas(frame.to_pandas(), npartitions=2)
    else:
        data = frame.lazy()

    where = ["t!=2020-06-30", "t!=2020-07-02 23:00:00", "t>=2020-06-30"]
    settings = TrendSettings(protected="sex", flag="flag", by="t:month", where=where[:2])
    cells = cells_of(data, settings)
    assert [count for _, count in cells.reading.reconciliation] == [96, 24, 1, 71]
    assert np.bincount(cells.history.period, cells.history.tally.rows).tolist() == [24, 47]
    assert f"the zone {zone}" in cells.reading.notes[0]
    assert flagged_of(tabulate(data, protected="sex", flag="flag", where=where)) == (12, 47)


def survey():
    """Rows with a column for each design."""
    rng = np.random.default_rng(0)
    table = pl.DataFrame(claims(1500)).select(
        "customer", "sex", "region", "abroad", "alert", "people"
    )
    return table.with_columns(
        office=pl.Series(rng.choice(["north", "North ", "south", "east", "west"], len(table))),
        weight=rng.choice([0, 0.7, 2.5, 31.25], len(table)),
        published=pl.Series(
            rng.choice(["*", "<10", *map("{:,}".format, range(900, 1100, 7))], len(table))
        ),
        stopped=pl.Series(rng.choice(["*", "0", "0", "3"], len(table))),
    )


STUDY_DESIGNS = {
    "cluster, weight and each": {"cluster": "office", "weight": "weight", "each": "abroad"},
    "very many clusters": {"cluster": "customer", "count": "people"},
    "withheld": {"count": "published", "flag": None, "flagged_count": "stopped", "withheld": "1-9"},
}


def sums(cells):
    """The cells, with the sums that their design adds, by cluster and in each part."""

    def listed(tally, *keys):
        columns = [
            counts for each in (tally, *tally.extra.values()) for counts in (each.rows, each.hits)
        ]
        return sorted(np.column_stack([*keys, *columns]).tolist())

    parts = cells.tally.by_cluster
    return {
        **everything(cells),
        "by cell": listed(cells.tally, range(len(cells))),
        "by cluster": parts and listed(parts.tally, parts.cell, parts.tally.cluster),
        "each": [(value, sums(part)) for value, part in cells.parts],
        "reconciliation": cells.reading.reconciliation,
    }


@pytest.mark.parametrize("design", STUDY_DESIGNS)
def test_a_designs_sums_are_the_same_in_every_engine(engine, design, seem_large):
    settings = AuditCommandSettings(**{"protected": "sex", "flag": "alert"} | STUDY_DESIGNS[design])
    expected = sums(cells_of(survey(), settings))
    seem_large()
    assert sums(cells_of(engine(survey()), settings)) == expected


def test_events_and_residents_may_both_be_in_an_engine(engine):
    events = (
        survey().drop_nulls("sex").filter(pl.col("sex") != "").select("sex", "region", "office")
    )
    residents = pl.DataFrame(
        {"sex": [*"FFFMMM"], "region": [1, 2, 10] * 2, "n": [510, 620, 730, 840, 950, 1060]}
    )
    roles = {"protected": "sex", "controls": "region", "cluster": "office", "population_count": "n"}
    expected = tabulate(events, population=residents, **roles)
    found = tabulate(engine(events), population=engine(residents), **roles)
    assert sums(found) == sums(expected)
    assert (found.flagged.sum(), found.rows.sum()) == (len(events), 4710)
