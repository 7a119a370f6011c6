import io
import json
import time

import numpy as np
import openpyxl
import polars as pl
import pytest
from click.testing import CliRunner
from pages import parsed, visible, words

import fairflag
from fairflag.cli import main
from fairflag.settings.commands import PART_COMMANDS
from fairflag.settings.plans import PlanError, parse_plan
from fairflag.studies import Part, Plan, check_plan
from fairflag.studies.steps import steps_of

PLAN = """\
title = "Checks <b>2026</b>"
author = "Audit office"
date = 2027-01-04
data = "tables/alerts.csv"
protected = ["sex"]

[[part]]
title = "Held"
flag = "held"
comment = "Our <i>own</i> words."

[[part]]
title = "Fined"
flag = "fined"
"""


def people(rows=12_000):
    rng = np.random.default_rng(0)
    sex = rng.choice(["F", "M"], rows)
    hours = rng.normal(np.where(sex == "F", 0.5, 0), 1)
    return pl.DataFrame(
        {
            "sex": sex,
            "month": rng.integers(1, 5, rows),
            "hours": hours,
            "days": rng.normal(size=rows),
            "risk": hours + rng.normal(size=rows),
            "held": hours + rng.normal(size=rows) > 1.5,
            "fined": rng.random(rows) < 0.4,
        }
    )


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "work/tables").mkdir(parents=True)
    people().write_csv(tmp_path / "work/tables/alerts.csv")
    (tmp_path / "work/plan.toml").write_text(PLAN, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(*words):
    return CliRunner().invoke(main, ["study", *words], catch_exceptions=False)


def test_every_command_that_reports_can_be_a_part():
    assert all(map(steps_of, PART_COMMANDS)) and len(PART_COMMANDS) == 7


@pytest.mark.slow
def test_each_parts_result_is_its_own_commands():
    table = people(4000)
    own = {
        "audit": (fairflag.audit, {"flag": "held"}),
        "audit-score": (fairflag.audit_score, {"score": "risk"}),
        "explain": (fairflag.explain, {"flag": "held", "features": ["hours"]}),
        "trend": (fairflag.trend, {"flag": "held", "by": "month"}),
        "descriptor": (fairflag.find_descriptor, {"flag": "held", "chance": False}),
        "frontier": (fairflag.frontier, {"flag": "held", "chance": True}),
        "compare": (fairflag.compare, {"score": "risk", "features": ["hours"], "splits": 1}),
    }
    parts = tuple(Part(command, keywords=keywords) for command, (_, keywords) in own.items())
    study = fairflag.study(Plan(keywords={"protected": "sex"}, parts=parts), table)
    document = json.loads(json.dumps(study.to_dict(), allow_nan=False))
    for part in document["parts"]:
        function, keywords = own[part["command"]]
        alone = json.loads(json.dumps(function(table, protected="sex", **keywords).to_dict()))
        for method in alone.get("methods", []):
            method["seconds"] = None
        assert part["result"] == alone

    page = parsed(study.to_html())
    assert len(page.select("article.part")) == 7
    ids = [each["id"] for each in page.select("[id]")]
    assert len(ids) == len(set(ids)) and {"method", "record"} <= set(ids)
    assert len(openpyxl.load_workbook(io.BytesIO(study.to_workbook())).sheetnames) > 7


def test_the_page_has_a_summary_then_the_parts_then_one_method_and_one_record(folder):
    html = fairflag.study("work/plan.toml").to_html()
    first = visible(html, ".first-page")
    assert "Checks <b>2026</b>" in first and "Audit office, 2027-01-04" in first
    assert "A real gap between some groups was found in part 1 (“Held”)." in first
    assert "In part 2, every gap checked is within the limit." in first
    assert "Each part has its own error rate" in first and "four-fifths" in first
    assert "Sex: F, compared with M. Flagged 1." in first
    assert "Part 1. Sex: F, compared with M. Flagged 1." in visible(html, ".verdict")
    assert "--" not in first and "tables/" not in first
    assert "Comment by Audit office Our <i>own</i> words." in visible(html, "#part-1")
    whole = visible(html)
    assert whole.count("Input digest") == whole.count("shuffled") == 1
    assert whole.count("fairflag audit tables/alerts.csv") == 2


def test_the_same_plan_and_file_give_the_same_bytes_from_anywhere(folder, monkeypatch):
    def outputs(path):
        study = fairflag.study(path)
        return study.to_html(), study.to_workbook(), json.dumps(study.to_dict())

    first = outputs("work/plan.toml")
    monkeypatch.chdir("work/tables")
    time.sleep(1.1)  # A workbook would record the second at which it was made.
    assert outputs("../plan.toml") == outputs(folder / "work/plan.toml") == first


def test_the_workbook_has_each_parts_words_and_tables(folder):
    book = openpyxl.load_workbook(io.BytesIO(fairflag.study("work/plan.toml").to_workbook()))
    lines = [row[0] for row in book["Summary"].iter_rows(values_only=True)]
    assert {"Audit office, 2027-01-04", "1. Held", "2. Fined"} <= set(lines)
    assert "Comment by Audit office: Our <i>own</i> words." in lines
    assert any("Part 2, Scorecard" in name for name in book.sheetnames)


def test_no_two_parts_give_away_a_small_group_between_them():
    table = {"sex": [*"FMF"], "desk": [*"aab"], "n": [500, 500, 3], "k": [90, 50, 2]}
    roles = {"protected": "sex", "count": "n", "flagged_count": "k"}
    study = fairflag.study(
        Plan(keywords=roles, parts=(Part(), Part(keywords={"where": "desk=a"}))), table
    )
    assert "90 of 500" in visible(study.parts[1].result.to_html())
    book = openpyxl.load_workbook(io.BytesIO(study.to_workbook()))
    cells = {cell for sheet in book for row in sheet.iter_rows(values_only=True) for cell in row}
    assert 92 in cells and not {90, 140} & cells
    for text in (visible(study.to_html()), words(str(study))):
        assert "92 of 503" in text and "90 of 500" not in text and "140" not in text


def test_the_questions_of_all_parts_come_together_before_any_work(monkeypatch):
    monkeypatch.setattr("fairflag.auditing.procedure.run_audit", None)
    table = {"sex": [*"FFMM"], "held": [1, None, 0, 1], "fined": [*"abbb"], "fine": [1, 0, 0, 1]}
    flags = ("fine", "held", "fined", "held")
    plan = Plan(
        keywords={"protected": "sex"}, parts=tuple(Part(keywords={"flag": f}) for f in flags)
    )
    with pytest.raises(PlanError) as caught:
        fairflag.study(plan, table)
    questions = caught.value.questions
    assert [(each.column, each.parts) for each in questions] == [("held", (1, 3)), ("fined", (2,))]
    assert "In parts 2 and 4: " in str(caught.value) and "`flagged = " in str(caught.value)
    for question in questions:
        plan = plan.answered(question, question.choices[0])
    check_plan(plan, table)


def test_a_column_that_the_table_lacks_is_blamed_on_its_part(folder):
    (folder / "work/plan.toml").write_text(PLAN.replace('"fined"', '"find"'), encoding="utf-8")
    result = run("work/plan.toml")
    assert result.exit_code == 2 and "In part 2 ('Fined') of work/plan.toml" in result.stderr


def test_the_file_is_opened_once(folder, monkeypatch):
    from fairflag.io import files

    opened = []
    content_at = files._content_at
    monkeypatch.setattr(files, "_content_at", lambda path: opened.append(path) or content_at(path))
    fairflag.study("work/plan.toml").to_html()
    assert opened == ["tables/alerts.csv"]


def test_with_attached_files_no_path_of_the_plan_is_opened(tmp_path):
    stops = {"race": ["A"] * 300 + ["B"] * 100}
    residents = tmp_path / "residents.csv"
    residents.write_text("race,n\nA,1000\nB,1000\n", encoding="utf-8")
    roles = {"protected": "race", "population": str(residents), "population_count": "n"}
    plan = Plan(data=(str(residents),), keywords=roles)
    with pytest.raises(PlanError, match="Name the table"):
        fairflag.study(plan, attached={})
    with pytest.raises(PlanError, match="was not given with it"):
        fairflag.study(plan, stops, attached={})
    upload = fairflag.InputFiles(io.BytesIO(residents.read_bytes()), name="residents.csv")
    plan = Plan(keywords=roles | {"population": "residents.csv"})
    attached = fairflag.study(plan, stops, attached={"residents.csv": upload})
    assert attached.parts[0].result.findings[0].ratio == pytest.approx(3)
    on_disk = fairflag.study(Plan(keywords=plan.keywords, folder=tmp_path), stops)
    assert attached.to_html() == on_disk.to_html()


def test_only_unchanged_parts_of_the_same_data_are_reused():
    table = people()
    plan = parse_plan(PLAN)
    first = fairflag.study(plan, table)
    changed = parse_plan(PLAN.replace('title = "Held"', 'title = "Kept"') + "tolerance = 1.01")
    second = fairflag.study(changed, table, earlier=first)
    assert second.parts[0].result is first.parts[0].result and second.parts[0].title == "Kept"
    assert second.to_html() == fairflag.study(changed, table).to_html()
    assert "In part 2, the limit is that no group's rate should be more than 1.01" in visible(
        second.to_html()
    )
    assert fairflag.study(plan, table.head(900), earlier=first).parts[0].result.rows == 900


def test_the_terminal_gives_each_parts_notes_once_and_in_a_plans_keys():
    table = people(2_000).with_columns(
        result=pl.when("held").then(pl.lit("stop")).otherwise(pl.lit("go"))
    )
    most = Part(keywords={"flag": "result", "flagged": "go"})
    plan = Plan(keywords={"protected": "sex"}, parts=(most, Part(keywords={"flag": "held"}), most))
    text = " ".join(str(fairflag.study(plan, table)).split())
    assert text.count("Parts 1 and 3: In 'result', flagged means 'go'") == 1
    assert text.count("may be reversed. See `flagged`.") == 1


def test_runs_with_other_settings_are_owned_up_to():
    html = fairflag.study(parse_plan(PLAN + "tries = 3"), people()).to_html()
    assert "Other settings were tried first for part 2" in visible(html, ".first-page")
    assert "run 3 times before with other settings" in visible(html, "#record")


def test_a_study_of_one_part_is_that_parts_report_under_the_plans_name():
    plan = parse_plan(PLAN.rpartition("[[part]]")[0])
    first = visible(fairflag.study(plan, people()).to_html(), ".first-page")
    assert "Checks <b>2026</b>" in first and "Scorecard" in first and "own</i> words" in first


def test_many_parts_each_show_the_figure_behind_their_verdict():
    table = {"race": [*"ABC"], "n": [9000, 8000, 500], "k": [900, 800, 150]}
    roles = {"protected": "race", "count": "n", "flagged_count": "k", "reference": {"race": "A"}}
    page = parsed(fairflag.study(Plan(keywords=roles, parts=(Part(),) * 8), table).to_html())
    lines = [words(each.get_text()) for each in page.select(".overview .statement")]
    assert len(lines) == 8 and lines[0].startswith("Race: C, compared with A. Flagged 3.00")


@pytest.mark.parametrize(
    ("top", "last", "typed", "status"),
    [
        ("", "", [], 0),
        ("", "", ["--fail-on", "disparity"], 1),
        ('fail_on = "disparity"\n', "", [], 1),
        ("", 'fail_on = "inconclusive"', [], 0),
        ("", 'fail_on = "inconclusive"\ntolerance = 1.01', [], 1),
        ("", 'fail_on = ""\ntolerance = 1.01', [], 0),
        ("", "", ["--fail-on", "changed"], 2),
    ],
)
def test_fail_on_covers_every_part(folder, top, last, typed, status):
    (folder / "work/plan.toml").write_text(top + PLAN + last, encoding="utf-8")
    assert run("work/plan.toml", *typed).exit_code == status


def test_the_plans_own_paths_start_in_its_folder_and_typed_ones_in_the_working_one(folder):
    (folder / "work/plan.toml").write_text(f'report = "a.html"\n{PLAN}', encoding="utf-8")
    people(500).write_csv("other.csv")
    result = run("work/plan.toml", "--data", "other.csv", "--workbook", "a.xlsx", "--json")
    assert json.loads(result.stdout)["parts"][1]["result"]["rows"] == 500
    assert (folder / "work/a.html").exists() and (folder / "a.xlsx").exists()


@pytest.mark.parametrize("target", ["work/plan.toml", "work/tables/alerts.csv"])
def test_no_input_is_written_over(folder, target):
    before = (folder / target).read_bytes()
    assert run("work/plan.toml", "--report", target).exit_code == 2
    with pytest.raises(fairflag.InputError, match="write over the input"):
        fairflag.study("work/plan.toml").save_report(target)
    assert (folder / target).read_bytes() == before


def test_a_command_prints_the_questions_as_json(folder):
    graded = PLAN.replace('"fined"', '"grade"') + 'derive = ["grade=a if month=1", "grade=b"]'
    (folder / "work/plan.toml").write_text(graded, encoding="utf-8")
    result = run("work/plan.toml", "--json")
    [question] = json.loads(result.stdout)["questions"]
    assert result.exit_code == 2 and (question["column"], question["parts"]) == ("grade", [2])


def test_a_broken_row_is_named_although_the_text_is_parsed_once(folder):
    path = folder / "work/tables/alerts.csv"
    lines = path.read_text(encoding="utf-8").splitlines()
    lines[5000] += ",extra"
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    assert "line 5,001: the row has 8 fields" in run("work/plan.toml").stderr


def test_parts_may_read_different_sheets(data_folder):
    roles = {"flag": "Selection Method", "population_sample": True}
    roles["flagged"] = ["High Risk", "High High Risk", "Follow-up Control"]
    parts = [
        Part(keywords={"sheet": f"{sheet} 1 Decimal", "protected": column})
        for sheet, column in [
            ("Gender", "Gender"),
            ("Foreign", "Born Abroad"),
            ("Foreign", "Foreign Background"),
        ]
    ]
    study = fairflag.study(
        Plan(keywords=roles, parts=tuple(parts)), data_folder / "sweden/data_english.xlsx"
    )
    first = visible(study.to_html(), ".first-page")
    assert "Gender: K" in first and "Born Abroad: " in first and "Foreign Background: " in first


@pytest.mark.parametrize("engine", ["polars", "duckdb"])
def test_merged_rows_hide_just_what_single_rows_would(engine):
    rows = [("F", "a", 1)] * 90 + [("F", "a", 0)] * 410 + [("M", "a", 1)] * 50
    rows += [("M", "a", 0)] * 450 + [("M", "b", 1)] * 20 + [("F", "c", 1)] * 3
    table = pl.DataFrame(rows, ["sex", "desk", "alert"], orient="row")
    data = pytest.importorskip("duckdb").from_arrow(table) if engine == "duckdb" else table

    def second_part(where):
        parts = (Part(), Part(keywords={"where": where}))
        plan = Plan(keywords={"protected": "sex", "flag": "alert"}, parts=parts)
        return visible(fairflag.study(plan, data).to_html(), "#part-2")

    assert "50 of 500" in second_part("desk!=b") and "93 of 503" in second_part("desk!=b")
    assert "90 of 500" not in second_part("desk!=c")


def test_one_parts_pass_never_speaks_for_a_part_that_gives_no_verdict():
    def summary(features):
        why = Part("explain", keywords={"flag": "held", "features": features})
        plan = Plan(keywords={"protected": "sex"}, parts=(Part(keywords={"flag": "fined"}), why))
        return fairflag.study(plan, people(6000)).present("text").summary

    assert summary("days").title == "Disparity found"
    explained = summary("hours")
    assert (explained.title, explained.tone) == ("Summary", "")
    assert explained.conclusion.endswith("That says nothing of part 2.")


def test_a_job_fails_on_a_disparity_that_only_the_latest_period_shows():
    table = {"year": [2021, 2022] * 2, "sex": [*"FFMM"], "n": [30_000, 6000] * 2}
    table["k"] = [6000, 1800, 6000, 1200]
    roles = {"protected": "sex", "count": "n", "flagged_count": "k", "fail_on": "disparity"}
    trend = Part("trend", keywords={"by": "year"})
    study = fairflag.study(Plan(keywords=roles, parts=(Part(), trend)), table)
    assert not study.parts[0].result.fails("disparity")
    assert study.present("text").summary.title == "Disparity found"
    assert study.fails() and study.fails("disparity")


@pytest.mark.parametrize(
    ("in_use", "title"), [({}, "Summary"), ({"score": "risk"}, "Disparity found")]
)
def test_only_a_system_in_use_gives_a_study_its_disparity(in_use, title):
    table = people(6000).with_columns(pl.col("hours") * pl.when(sex="F").then(3).otherwise(1))
    settings = {"methods": ["rescorer"], "features": ["hours", "days"], "splits": 1, **in_use}
    parts = (Part(keywords={"flag": "fined"}), Part("compare", keywords=settings))
    study = fairflag.study(Plan(keywords={"protected": "sex"}, parts=parts), table)
    report = study.present("text")
    assert report.parts[1].summary.tone == "disparity"
    assert report.summary.title == title
    assert study.fails("disparity") == bool(in_use)


def test_a_comparison_does_not_make_one_gap_seem_two():
    settings = {"methods": ["rescorer"], "features": ["hours", "days"], "splits": 1}
    roles = {"protected": "sex", "score": "risk", "top": "10%"}
    plan = Plan(keywords=roles, parts=(Part(), Part("compare", keywords=settings)))
    conclusion = fairflag.study(plan, people(6000)).present("text").summary.conclusion
    assert conclusion == "A real gap between some groups was found in both parts."


def test_a_key_that_no_part_takes_is_pointed_out(folder):
    (folder / "work/plan.toml").write_text(f'by = "month"\nseed = 1\n{PLAN}', encoding="utf-8")
    warnings = [line for line in run("work/plan.toml").stderr.splitlines() if "Warning" in line]
    assert warnings == ["Warning: no part takes the plan's `by`, so it changes nothing."]
