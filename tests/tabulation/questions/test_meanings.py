"""Questions on what counts, flags, keys and ties mean, and the values that their answers give."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from asking import answered, flagged_of, questions_of
from click.testing import CliRunner
from naive_tables import counts

from fairflag import InputError, audit, tabulate, trend
from fairflag.cli import main
from fairflag.tabulation.questions import recurrence


def survey(weight="w", size=300):
    rng = np.random.default_rng(0)
    columns = {"group": rng.choice(["p", "q"], size), "flag": rng.random(size) < 0.1}
    return pl.DataFrame({**columns, weight: rng.integers(20, 400, size)})


def with_answers_to_other_items(frame):
    rng = np.random.default_rng(1)
    return frame.with_columns(**{f"item{at}": rng.integers(5, size=len(frame)) for at in range(9)})


SURVEYS = {
    "repeated rows": (survey(), "w"),
    "beside a serial number": (survey().with_row_index("serial"), "w"),
    "many items": (with_answers_to_other_items(survey()), "w"),
    "fractions": (survey(size=40).with_columns(pl.col("w") / 7), "w"),
    "by name": (survey("PERWT", size=40), "PERWT"),
}


@pytest.mark.parametrize("form", SURVEYS)
def test_a_weight_is_not_taken_for_people(form):
    frame, name = SURVEYS[form]
    cells = answered(frame, protected="group", flag="flag", count=name)
    assert cells.rows.sum() == len(frame)
    assert cells.reading.settings["weight"] == name


def test_one_heavy_respondent_makes_no_finding():
    frame = pl.concat([survey(), pl.DataFrame({"group": ["r"], "flag": [True], "w": [450]})])
    roles = {"protected": "group", "flag": "flag", "count": "w"}
    assert not answered(frame, command=audit, **roles).findings
    assert answered(frame, "real people", command=audit, **roles).findings


def test_monthly_tables_of_counts_are_no_survey():
    rows = [(group, flag, 50 + month) for month in range(24) for group in "pq" for flag in (0, 1)]
    frame = pl.DataFrame(rows, ["group", "flag", "n"], orient="row")
    assert tabulate(frame, protected="group", flag="flag", count="n").rows.sum() == frame["n"].sum()


COUNTS = {"protected": "sex", "count": "n", "flagged_count": "k"}


def test_counts_from_rates_are_rounded_and_people_of_no_outcome_are_stated():
    table = {"sex": ["F", "M", "X"], "n": [1111, 907, 300], "k": ["444.4", "453.5", "n/a"]}
    assert len(questions_of(table, **COUNTS)) == 2
    cells = answered(table, **COUNTS)
    assert counts(cells) == {("F",): (1111, 444), ("M",): (907, 454)}
    assert ("Left out: no flag", 300) in cells.reading.reconciliation
    assert not cells.reading.doubtful_zeros


def test_rates_are_no_counts():
    with pytest.raises(InputError, match="holds shares"):
        tabulate({"sex": ["F", "M"], "n": [100, 90], "k": [0.4, 0.5]}, **COUNTS)


@pytest.mark.parametrize(
    ("mark", "withheld"),
    [("*", "1-9"), ("<5", "1-4"), ("≤ 10", "1-10"), ("1-4", "1-4"), ("-9", "1-9")],
)
def test_a_withheld_count_offers_the_range_that_its_mark_states(mark, withheld):
    table = {"sex": ["F", "F", "M"], "n": [900, 60, 800], "k": ["90", mark, "40"]}
    assert answered(table, **COUNTS).reading.settings["withheld"] == withheld


@pytest.mark.parametrize(("pick", "people"), [("count of 0", 1760), ("not known", 1700)])
@pytest.mark.parametrize("mark", ["-", ":", "NA", None])
def test_a_mark_may_mean_none_or_no_outcome(mark, pick, people):
    table = {"sex": ["F", "F", "M"], "n": [900, 60, 800], "k": ["90", mark, "40"]}
    assert flagged_of(answered(table, pick, **COUNTS)) == (130, people)


@pytest.mark.parametrize(
    "cells",
    [
        ["held|fined", "fined| held"],
        ["fined; Held", "warned, held and fined"],
        ["['fined', 'held']", "['held']"],
        ["held fined", "fined/held"],
    ],
)
@pytest.mark.parametrize("other", ["let go", "withheld", "not held"])
def test_a_flag_among_several_items_in_a_cell(cells, other):
    table = {"sex": ["F"] * 6, "result": [*cells, "held", "fined", other, other]}
    roles = {"protected": "sex", "flag": "result", "flagged": "held"}
    assert flagged_of(answered(table, **roles)) == (3, 6)
    assert flagged_of(answered(table, "only a cell", **roles)) == (1, 6)


def test_a_code_is_no_part_of_a_longer_code():
    table = {"sex": ["F"] * 5, "result": ["1", "3|1", "11", "11|3", "3"], "found": ["a+b", *"abbb"]}
    roles = {"flag": "result", "flagged": "1", "label": "found", "positive": "a"}
    cells = answered(table, protected="sex", **roles)
    assert flagged_of(cells) == (2, 5)
    assert cells.outcomes.hits.sum() == 2


@pytest.mark.parametrize("nothing", [None, "", "NA", "none", "No"])
def test_any_text_may_be_the_flag(nothing):
    grounds = [f"ground {at}" for at in range(30)] + [None] * 50 + [nothing] * 20
    cells = answered({"sex": ["F", "M"] * 50, "grounds": grounds}, protected="sex", flag="grounds")
    assert flagged_of(cells) == (30, 100)


def test_texts_too_many_to_list_may_be_the_flag():
    grounds = [f"ground {at}" for at in range(10_500)] + [None] * 500
    table = pl.DataFrame({"sex": ["F", "M"] * 5500, "grounds": grounds})
    assert flagged_of(answered(table, protected="sex", flag="grounds")) == (10_500, 11_000)


def test_two_words_each_have_a_choice():
    table = {"sex": ["F"] * 3, "verdict": ["denied", "paid", "paid"]}
    assert flagged_of(answered(table, "denied", protected="sex", flag="verdict")) == (1, 3)


def test_a_blank_line_is_no_empty_flag(tmp_path):
    path = tmp_path / "claims.csv"
    path.write_text("sex,verdict\nF,denied\n,\nM,paid\n\nM,paid\n")
    [question] = questions_of(path, protected="sex", flag="verdict")
    assert [choice.text for choice in question.choices] == ["Only 'paid'", "Only 'denied'"]


def test_only_the_random_sample_stands_for_everyone():
    methods = ["model"] * 40 + ["tip-off"] * 35 + ["random draw"] * 25
    table = {"sex": ["F", "M"] * 50, "method": methods}
    roles = {"protected": "sex", "flag": "method", "flagged": "model", "population_sample": True}
    assert flagged_of(answered(table, **roles)) == (40, 65)
    assert flagged_of(answered(table, "All of them", **roles)) == (40, 100)


def visits(people=600, most_rows=6, together=True, seed=0):
    rng = np.random.default_rng(seed)
    person = rng.permutation(np.repeat(np.arange(people), rng.integers(1, most_rows + 1, people)))
    risk = rng.beta(0.4, 2, people)[person] if together else 0.17
    return pl.DataFrame(
        {
            "x7": rng.permutation(10 * people)[person] + 5000,
            "group": rng.choice(["p", "q", "r"], people)[person],
            "flag": rng.random(len(person)) < risk,
        }
    )


@pytest.mark.parametrize("form", [pl.DataFrame.lazy, pl.DataFrame.to_pandas, pl.DataFrame.to_dict])
def test_people_who_recur_are_noticed_without_a_name(form):
    table = form(visits())
    roles = {"protected": "group", "flag": "flag"}
    assert answered(table, **roles).design.cluster == "x7"
    assert answered(table, "one person", **roles).rows.sum() == 600


def test_a_few_people_with_many_rows_are_noticed_beside_a_placeholder(tmp_path):
    heavy = pl.DataFrame({"x7": ["a1", "a2", "a3"] * 20, "group": "q", "flag": True})
    unknown = visits(300, 1, together=False, seed=1).with_columns(x7=pl.lit("NA"))
    rest = visits(1500, 1, together=False).cast({"x7": pl.String})
    pl.concat([rest, unknown, heavy]).write_csv(path := tmp_path / "visits.csv")
    [question] = questions_of(path, protected="group", flag="flag")
    assert question.column == "x7"


def test_scores_of_people_who_recur_are_noticed():
    table = visits().with_columns(risk=pl.col("flag") + pl.int_range(pl.len()) / 1e4).drop("flag")
    assert questions_of(table, protected="group", score="risk", top="10%")[0].column == "x7"


def test_a_sample_of_scattered_rows_stands_for_the_whole_table(monkeypatch):
    monkeypatch.setattr(recurrence, "SAMPLE_ROWS", 8_000)
    table = visits(60_000, 3)
    assert questions_of(table, protected="group", flag="flag")[0].column == "x7"


@pytest.mark.parametrize("seed", range(5))
def test_keys_that_change_nothing_raise_no_question(seed):
    table = visits(together=False, seed=seed)
    # A real gap, an exact age within its band, and a score that the flag was cut from.
    age = np.random.default_rng(seed).integers(18, 90, len(table))
    table = table.with_columns(age=age, band=age // 20)
    table = table.with_columns(flag=pl.col("flag") | (pl.col("group") == "p") & (age > 40))
    table = table.with_columns(risk=pl.col("flag") + pl.col("age") / 101)
    assert tabulate(table, protected=["group", "band"], flag="flag").rows.sum() == len(table)


def test_people_whose_values_change_are_clustered_or_left_out():
    table = pd.DataFrame(
        {"id": [*"aabbbc", "d", " d"], "race": [*"xxxyxyyx"], "alert": [1, 0, 1, 0, 0, 0, 1, 1]}
    )
    roles = {"protected": "race", "flag": "alert", "unit": "id"}
    assert flagged_of(answered(table, **roles)) == (4, 8)
    cells = answered(table, "Leave those people out", **roles)
    assert flagged_of(cells) == (1, 2)
    assert [count for _, count in cells.reading.reconciliation] == [8, 5, 2, 2]


DECILES = {"sex": ["F", "M"] * 50, "risk": [1] * 29 + [5] * 41 + [9] * 30}


@pytest.mark.parametrize(("low", "with_tie", "without"), [(False, 71, 30), (True, 70, 29)])
def test_a_large_tie_is_put_on_one_side(low, with_tie, without):
    roles = {"protected": "sex", "score": "risk", "top": "50%", "low_is_outlier": low}
    assert answered(DECILES, **roles).flagged.sum() == with_tie
    assert answered(DECILES, "Flag only", **roles).flagged.sum() == without


def test_a_tie_that_moves_the_share_by_a_quarter_or_less_is_kept_whole():
    assert tabulate(DECILES, protected="sex", score="risk", top=57).flagged.sum() == 71
    assert questions_of(DECILES, protected="sex", score="risk", top=56)


def test_ties_within_periods():
    table = {key: values * 2 for key, values in DECILES.items()} | {"year": [1] * 100 + [2] * 100}
    roles = {"protected": "sex", "score": "risk", "top": "50%", "cut_each_period": True}
    for pick, flagged in [("ties too", 142), ("Flag only", 60)]:
        result = answered(table, pick, command=trend, by="year", **roles)
        assert result.audit.flagged == flagged


def test_all_that_can_be_known_is_asked_at_once(tmp_path):
    path = tmp_path / "counts.csv"
    rows = ["term,sex,n,k", "Fall 23,F,900,90.5", "Fall 23,M,800,*", "Fall 23,All,1700,95"]
    rows += ["Spring 24,F,700,70", "Spring 24,M,600,30", "Spring 24,All,1300,100"]
    path.write_text("\n".join(rows))
    words = ["trend", str(path), "--protected", "sex", "--by", "term"]
    result = CliRunner().invoke(main, [*words, "--count", "n", "--flagged-count", "k", "--json"])
    assert result.exit_code == 2
    questions = json.loads(result.stdout)["questions"]
    assert [question["column"] for question in questions] == ["k", "k", "sex", "term"]
    assert questions[2]["choices"][0]["settings"] == {"where": ["sex!=All"]}
    assert "--where sex!=All" in result.stderr


def test_questions_survive_being_sent_to_another_process():
    with pytest.raises(InputError) as error:
        tabulate({"sex": [*"FMM"], "flag": [1, None, 0]}, protected="sex", flag="flag")
    assert pickle.loads(pickle.dumps(error.value)).questions == error.value.questions


NAMES = [f"Quill {letter}" for letter in "ABCDEFGHIJKL"]


@pytest.mark.parametrize(
    "keywords",
    [
        {"by": "name:a,b"},
        {"by": "name"},
        {"by": "name:month"},
        {"by": "year", "where": "name=Bob"},
        {"by": "year", "where": "name>3"},
        {"by": "year", "where": "name<2020-01"},
        {"by": "year", "derive": "x=1 if name~Bob"},
        {"by": "year", "controls": "name", "bins": {"name": [1]}},
        {"by": "year", "count": "name"},
        {"by": "year", "label": "name"},
        {"by": "year", "flag": "name"},
        {"by": "year", "flag": "name", "flagged": "Bob"},
    ],
    ids=str,
)
def test_no_error_shows_a_name(keywords):
    table = {"name": NAMES, "sex": ["F", "M"] * 6, "alert": [1, 0, 0] * 4, "year": [1, 2] * 6}
    with pytest.raises(InputError) as error:
        trend(table, **{"protected": "sex", "flag": "alert", **keywords})
    assert "Quill" not in f"{error.value} {error.value.questions}"
