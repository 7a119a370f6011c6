"""Totals raise a question whose answer leaves each person once, and real values raise none."""

import itertools

import numpy as np
import polars as pl
import pytest
from asking import answered, flagged_of, questions_of
from naive_tables import counts

from fairflag import InputError, audit, tabulate
from fairflag.settings.answers import with_answer
from fairflag.tabulation.questions import count_table

COUNTS = {"count": "n", "flagged_count": "k"}


def table(text):
    return pl.read_csv("\n".join(line.strip() for line in text.strip().splitlines()).encode())


def by_area(*rows):
    return pl.DataFrame(rows, ["area", "n", "k"], orient="row")


def random_counts(rng, sizes):
    columns = [f"c{place}" for place in range(len(sizes))]
    values = [
        [f"{name}_{chr(65 + at)}x" for at in range(n)]
        for name, n in zip(columns, sizes, strict=True)
    ]
    rows = list(itertools.product(*values))
    people = (rng.lognormal(0, 0.8, len(rows)) * 10 ** rng.uniform(2.5, 4)).astype(int) + 20
    rates = rng.uniform(0.02, 0.5) * rng.uniform(1, rng.choice([1, 1.8]), len(rows))
    frame = pl.DataFrame(rows, columns, orient="row")
    return frame.with_columns(n=people, k=rng.binomial(people, rates)), columns


def rounded(frame, unit):
    return frame.with_columns((pl.col("n", "k") + unit // 2) // unit * unit)


def totals_over(frame, columns, label, sets):
    relabelled = (frame.with_columns(pl.lit(label, pl.String).alias(c) for c in s) for s in sets)
    return pl.concat(
        each.group_by(columns, maintain_order=True).agg(pl.sum("n", "k")) for each in relabelled
    )


def with_a_flag_column(frame):
    unflagged = frame.with_columns(flag=0, n=pl.col("n") - pl.col("k"))
    return pl.concat([frame.with_columns(flag=1, n="k"), unflagged]).drop("k")


@pytest.mark.parametrize("seed", range(100))
def test_totals_never_change_the_people_audited_without_a_question(seed):
    rng = np.random.default_rng([20, seed])
    sizes = [[rng.integers(8, 26)], rng.integers(2, 6, 2), rng.integers(2, 5, 3)][seed % 3]
    parts, columns = random_counts(rng, sizes)
    sets = [
        [[rng.choice(columns)]],
        [columns],
        [[column] for column in columns],
        [columns[start:] for start in range(len(columns))],
        [each for size in (1, 2, 3) for each in itertools.combinations(columns, size)],
    ][seed % 5]
    label = [None, "Total", "Zed", "99"][rng.integers(4)]
    unit = int(rng.choice([1, 5, 10]))
    totals = rounded(totals_over(parts, columns, label, sets), unit)
    if rng.random() < 0.5:
        parts = rounded(parts, unit)
    expected = parts["k"].sum(), parts["n"].sum()
    whole = pl.concat([parts, totals]).sample(fraction=1, shuffle=seed % 2 == 0, seed=seed)
    roles = {"protected": columns[: rng.integers(1, 4)], **COUNTS}
    if rng.random() < 0.5:
        parts, whole = map(with_a_flag_column, (parts, whole))
        roles |= {"flag": "flag", "flagged_count": None}

    assert flagged_of(tabulate(parts, **roles)) == expected
    assert flagged_of(answered(whole, **roles)) == expected


TABLES = {
    "blank labels": (
        """sex,area,n,k
        F,x,61,7
        F,y,140,31
        F,,201,38
        M,x,75,9
        M,y,124,18
        M,,199,27
        ,,400,65""",
        (65, 400),
    ),
    "margins that do not add up": (
        """sheet,sex,area,n,k
        one,F,All,2700,400
        one,M,All,2450,310
        two,Total,x,2900,380
        two,Total,y,1300,260
        three,F,x,1400,190
        three,M,x,1400,170
        three,F,y,600,130
        three,M,y,600,110""",
        (600, 4000),
    ),
    "rounded subtotals and a complement": (
        """area,n,k
        Upland_Total,17005,760
        Fell,12000,360
        Tarn,5000,400
        Coast_Total,9995,520
        Cove,7000,140
        Ness,3000,380
        Outside_Fell,15000,920""",
        (1280, 27000),
    ),
    "a whole that lacks a few": (
        """area,n,k
        Nationwide,7700,300
        Fell,4000,90
        Cove,2500,130
        Ness,1500,95""",
        (315, 8000),
    ),
    "subtotals with no telling name": (
        """area,n,k
        Upland,4188,375
        Fell,2317,121
        Tarn,1871,254
        Coast,5930,411
        Cove,3304,96
        Ness,1719,203
        Firth,907,112""",
        (786, 10118),
    ),
    "codes within codes": (
        """area,n,k
        K,1000,100
        L,600,60
        K1,700,70
        L1,400,40
        K2,300,30
        L2,200,20""",
        (160, 1600),
    ),
    "two breakdowns under one total": (
        """area,n,k
        Upland,600,60
        Coast,400,40
        Fell,500,50
        Cove,300,30
        Ness,200,20
        All,1000,100""",
        (100, 1000),
    ),
    "two breakdowns and a subgroup": (
        """area,n,k
        All pupils,5000,400
        Fell,2600,150
        Cove,1100,140
        Ness,1300,110
        Boys,2550,280
        Girls,2450,120
        Boarders,600,55""",
        (400, 5000),
    ),
    "two breakdowns and no total": (
        """area,n,k
        Fell,2617,150
        Cove,1100,140
        Ness,1283,110
        Boys,2550,280
        Girls,2450,120""",
        (400, 5000),
    ),
    "a union among many": (
        "area,n,k\nEU27_2020,9000,700\n"
        + "\n".join(f"{c}x,{900 + ord(c)},80" for c in "ABCDEFGHIJKLMNO"),
        (1200, 14580),
    ),
    "a spreadsheet's subtotals": (
        """area,n,k
        east,600,50
        east Total,600,50
        west,400,70
        west Total,400,70
        Grand Total,1000,120""",
        (120, 1000),
    ),
    "a code for all, beside a rate": (
        """office,sex,n,k,rate
        0,F,1733,212,0.122
        0,M,1904,160,0.084
        1,F,811,90,0.111
        1,M,1002,71,0.071
        2,F,922,122,0.132
        2,M,902,89,0.099""",
        (372, 3637),
    ),
    "a total for one year only": (
        """year,area,n,k
        2022,x,811,90
        2022,y,1002,71
        2023,x,922,122
        2023,y,902,89
        2023,Both areas,1824,211""",
        (372, 3637),
    ),
    "tables of the same people": (
        """question,area,n,k
        home,town,700,60
        home,country,311,41
        work,indoors,455,30
        work,outdoors,556,71""",
        (101, 1011),
    ),
}


@pytest.mark.parametrize("form", TABLES)
def test_the_answer_leaves_each_person_once(form):
    text, expected = TABLES[form]
    frame = table(text)
    protected = [name for name in ("sex", "area") if name in frame.columns]
    assert flagged_of(answered(frame, protected=protected, **COUNTS)) == expected


def test_accepting_reads_the_rows_as_they_stand_and_is_recorded():
    frame = table(TABLES["a whole that lacks a few"][0])
    cells = answered(frame, "No rows overlap", protected="area", **COUNTS)
    assert flagged_of(cells) == (615, 15700)
    assert cells.reading.settings["accept"] == ["area"]
    assert "'area' can be read as it stands" in cells.reading.notes[0]


def decisions(rows):
    names = ["Total", "Granted", "Asylum", "Other protection", "Refused"]
    long = [
        (place, name, people)
        for place, (asylum, other, refused) in rows.items()
        for name, people in zip(
            names, [asylum + other + refused, asylum + other, asylum, other, refused], strict=True
        )
    ]
    return pl.DataFrame(long, ["place", "result", "n"], orient="row")


@pytest.mark.parametrize(("flagged", "people"), [("Refused", 2875), ("Granted", 3130)])
def test_totals_among_the_flags_and_a_union_of_places(flagged, people):
    places = {"Ay": (1205, 310, 995), "Bee": (420, 865, 1785), "Cee": (255, 75, 95)}
    frame = decisions({**places, "Union (Ay, Bee)": (1630, 1170, 2780)})
    cells = answered(frame, protected="place", flag="result", flagged=flagged, count="n")
    assert flagged_of(cells) == (people, 6005)


def test_a_union_of_some_of_many_places_is_found_by_regression():
    rng = np.random.default_rng(0)
    parts, columns = random_counts(rng, [20, 6, 4])
    members = rng.choice(parts["c0"].unique().sort(), 11, replace=False).tolist()
    bloc = totals_over(parts.filter(pl.col("c0").is_in(members)), columns, "Bloc", [["c0"]])
    cells = answered(rounded(pl.concat([bloc, parts]), 5), protected="c1", **COUNTS)
    assert cells.rows.sum() == rounded(parts, 5)["n"].sum()


def test_a_blank_total_beside_blanks_that_are_people():
    frame = table(
        """sex,area,n,k
        F,x,61,7
        F,y,140,31
        F,,44,9
        F,,245,47
        M,x,75,9
        M,y,124,18
        M,,52,4
        M,,251,31"""
    )
    [question] = questions_of(frame, protected=["sex", "area"], **COUNTS)
    assert "people with no value" in question.text


def test_a_total_beside_withheld_counts():
    frame = by_area(("x", 900, "60"), ("y", 40, "*"), ("z", 500, "71"), ("All", 1440, "135"))
    cells = answered(frame, protected="area", **COUNTS)
    assert cells.rows.sum() == 1440


def test_a_last_row_of_totals_is_one_question(tmp_path):
    (path := tmp_path / "counts.csv").write_text(
        "sex,flag,n\nF,1,5\nF,0,9\nM,1,3\nM,0,8\nTotal,,25"
    )
    roles = {"protected": "sex", "flag": "flag", "count": "n"}
    assert len(questions_of(path, **roles)) == 1
    assert flagged_of(answered(path, **roles)) == (8, 25)


@pytest.mark.parametrize("repeats", [True, False])
def test_totals_at_the_end_of_a_large_table_are_found(monkeypatch, repeats):
    monkeypatch.setattr(count_table, "SAMPLE_ROWS", 100)
    monkeypatch.setattr(count_table.Rows, "repeats", lambda *_: repeats)
    parts, columns = random_counts(np.random.default_rng(1), [12, 5, 4])
    whole = pl.concat([parts, totals_over(parts, columns, "Zed", [["c0"]])])
    cells = answered(whole.lazy(), protected="c1", **COUNTS)
    assert flagged_of(cells) == (parts["k"].sum(), parts["n"].sum())


@pytest.mark.parametrize("name", ["Total", "All other", "Total loss", "Union"])
def test_a_small_value_with_a_telling_name_is_a_group(name):
    cells = tabulate(by_area(("a", 55, 5), ("b", 77, 7), (name, 12, 3)), protected="area", **COUNTS)
    assert counts(cells)[name,] == (12, 3)
    assert ("read as a group" in str(cells.reading.notes)) == (name == "Total")


def test_a_value_that_may_be_a_real_half_is_read_and_pointed_out():
    frame = by_area(("a", 600, 60), ("b", 300, 33), ("c", 100, 9), ("England", 1000, 102))
    reading = tabulate(frame, protected="area", **COUNTS).reading
    assert reading.possible_totals == (("area", "England"),)
    assert "everyone is counted twice" in reading.notes[0]
    printed = " ".join(str(audit(frame, protected="area", **COUNTS)).split())
    assert "'England' is about as large as all the other values together" in printed


@pytest.mark.parametrize("shares", [(50, 50), (49, 49, 2), (50, 30, 20), (50, 20, 15, 10, 5)])
@pytest.mark.parametrize("strata", [1, 2, 20])
def test_a_real_half_that_is_flagged_fairly_raises_no_question(shares, strata):
    rng = np.random.default_rng([strata, *shares])
    for people_in_one_percent in (50, 2_000, 100_000):
        rows = [
            (f"s{stratum}x", f"v{value}x", share * people_in_one_percent)
            for stratum in range(strata)
            for value, share in enumerate(shares)
        ]
        frame = pl.DataFrame(rows, ["office", "group", "n"], orient="row")
        frame = frame.with_columns(k=rng.binomial(frame["n"], 0.05))
        assert tabulate(frame, protected="group", **COUNTS).rows.sum() == frame["n"].sum()


def test_an_unused_column_of_lists_is_passed_over():
    frame = by_area(("a", 55, 5), ("b", 77, 7)).to_pandas().assign(notes=[["x"], ["y"]])
    assert flagged_of(tabulate(frame, protected="area", **COUNTS)) == (12, 132)


def test_a_decision_may_be_named_total():
    people = {"sex": ["F"] * 7, "cut": ["None"] * 4 + ["Partial", "Total", "Total"]}
    assert flagged_of(tabulate(people, protected="sex", flag="cut", flagged="Partial")) == (1, 7)


def test_a_total_is_asked_about_again_until_it_is_answered():
    frame = table(TABLES["margins that do not add up"][0])
    roles = {"protected": ["sex", "area"], **COUNTS}
    first, second = questions_of(frame, **roles)
    with pytest.raises(InputError) as error:
        tabulate(frame, **with_answer(roles, first.choices[0]))
    assert error.value.questions == (second,)
