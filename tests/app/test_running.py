"""Running a study in the app, and taking its plan elsewhere."""

import io
import threading
import tomllib

import openpyxl
import pytest
from click.testing import CliRunner

import fairflag
from benchmarks.app_visitor import Visitor
from fairflag.app.server import Server
from fairflag.cli import main
from fairflag.progress import advance


def run(tab, button="Run the audit", **entries):
    tab.enter(button, **entries).wait_for_report()
    assert tab.page.select("iframe:not(.stale)"), tab.text(".error, #questions")
    return tab


def plan_of(tab):
    return tomllib.loads(tab.download("Download the plan").decode())


def report_from_the_command(tab, folder):
    (folder / "plan.toml").write_bytes(tab.download("Download the plan"))
    words = ["study", str(folder / "plan.toml"), "--report", str(folder / "again.html")]
    result = CliRunner().invoke(main, words)
    assert result.exit_code == 0, result.output
    return (folder / "again.html").read_bytes()


@pytest.mark.slow
def test_every_kind_of_part_is_added_and_the_plan_gives_the_same_bytes(at_groups, tmp_path):
    tab = run(at_groups)
    run(tab.press("Why?"), "Add and run", features=["jobs"], comment="Jobs were known.")
    run(tab.press("Over time").enter(by="day"), "Add and run")
    run(tab.press("Place by place"), "Add and run", each="office")
    run(tab.press("The score at every cut"), "Add and run", score="risk")
    run(tab.press("Descriptors"), "Add and run")
    run(tab.press("Another decision").enter(flag="fraud"), "Add and run")
    run(tab.press("Fairer detectors"), "Add and run", score=["risk"], features=["jobs", "age"])
    run(tab, "Put them in the report", title="Reviews <2024>", author="Audit office")

    parts = plan_of(tab)["part"]
    assert [part["command"] for part in parts] == [
        *("audit", "explain", "trend", "audit", "audit-score", "descriptor", "audit", "compare")
    ]
    assert parts[2]["by"] == "day:month"
    report = tab.download("Download the report")
    assert b"Reviews &lt;2024&gt;" in report
    assert b"Jobs were known." in report
    assert report_from_the_command(tab, tmp_path) == report
    assert openpyxl.load_workbook(io.BytesIO(tab.download("Download the workbook"))).sheetnames


def test_a_file_on_the_command_line_gives_the_same_bytes_too(cases_file):
    server = Server([str(cases_file)])
    threading.Thread(target=server.run, daemon=True).start()
    tab = Visitor(server.address).press("Next").enter(flag="fraud").press("Next")
    run(tab, protected="sex")
    assert plan_of(tab)["data"] == "cases.csv"
    assert report_from_the_command(tab, cases_file.parent) == tab.download("Download the report")


def test_residents_are_a_second_upload_and_the_plan_asks_for_both(tab, tmp_path):
    stops = tmp_path / "stops.csv"
    stops.write_text("race\n" + "A\n" * 300 + "B\n" * 100)
    residents = tmp_path / "residents.csv"
    residents.write_text("race,people\nA,5000\nB,9000\n")
    tab.upload(stops).press("Next").enter(way="population")
    (tmp_path / "scan.pdf").write_bytes(b"%PDF-1.7")
    assert "is a PDF file" in tab.enter(residents=tmp_path / "scan.pdf").text("#residents-error")
    tab.enter(residents=residents)
    assert tab.enter(population_count="people").text("#status") == "Events: 400 for 14,000"
    report = run(tab.press("Next"), protected="race").download("Download the report")
    assert report_from_the_command(tab, tmp_path) == report

    tab.visit(tab.home).upload(tmp_path / "plan.toml")
    assert "names stops.csv and residents.csv" in tab.text()
    assert run(tab.upload(residents, stops), "Run the study").download("the report") == report


def test_a_saved_plan_may_leave_its_decisions_to_its_parts(tab, cases_file, tmp_path):
    plan = tmp_path / "plan.toml"
    plan.write_text('protected = "sex"\n[[part]]\ntitle = "Fraud"\nflag = "fraud"\n')
    tab.upload(plan, cases_file).press("Decision")
    assert "is set separately in “Fraud”" in tab.text("#exceptions")
    assert "counted as in “Fraud”" in tab.text("#counts")
    run(tab.press("Next"))
    assert plan_of(tab)["part"] == [{"title": "Fraud", "command": "audit", "flag": "fraud"}]


def test_only_runs_with_other_settings_count_as_tries(at_groups, cases_file, tmp_path):
    def tries():
        return plan_of(tab)["part"][0].get("tries", 0)

    tab = run(at_groups.enter(tolerance="3").enter(tolerance=""))
    run(tab.press("Decision").enter(flag_word="reviewed").press("Groups"))
    run(tab, "Put them in the report", title="Reviews")
    assert tries() == 0

    assert "run in 2 ways" in tab.press("Groups").enter(tolerance="2").text(".caution")
    run(tab)
    run(tab.press("Groups"), tolerance="1.25")  # The first settings again.
    assert (tries(), tab.text(".parts small")) == (1, "Run in 2 ways")

    (tmp_path / "plan.toml").write_bytes(tab.download("Download the plan"))
    run(tab.visit(tab.home).upload(tmp_path / "plan.toml", cases_file), "Run the study")
    assert tries() == 1
    run(tab.press("Groups"), tolerance="1.1")
    assert tries() == 2


def test_a_report_that_the_plan_no_longer_gives_cannot_be_saved(at_groups):
    tab = run(at_groups)
    address = tab.page.select_one("a.primary")["href"]
    tab.press("Groups").enter("Report", protected=["age"])
    assert "You have changed something" in tab.text("#ready")
    assert not tab.page.select("a.primary")
    assert tab.visit(address).text("h1") == "Your report"


def test_a_part_that_was_only_begun_is_not_in_the_study(at_groups):
    tab = run(at_groups).press("Over time").press("Add and run")
    assert "Choose the column" in tab.text("#by-field .error")
    assert len(plan_of(tab.press("Report"))["part"]) == 1
    assert tab.page.select("a.primary")


def test_a_refusal_during_the_run_leads_to_its_field(at_groups):
    tab = at_groups.enter(min_group="2000").enter("Run", reference="M").wait_for_report()
    assert "“Compare with” needs a value of 'sex'" in tab.text("#reference-error")


def test_a_question_that_only_a_part_raises_is_put_and_the_run_goes_on(tab, cases, tmp_path):
    terms = cases["office"].replace({"North": "Spring term", "South": "Autumn term"})
    cases.with_columns(term=terms).write_csv(tmp_path / "terms.csv")
    tab.upload(tmp_path / "terms.csv").press("Next").enter(flag="fraud").press("Next")
    run(tab, protected="sex").press("Over time").enter("Add and run", by="term").wait_for_report()

    run(tab, tab.page.select_one("#questions button").text)
    assert plan_of(tab)["part"][1]["by"].startswith("term:")


def test_a_run_shows_its_progress_and_stops_when_cancelled(at_groups, monkeypatch):
    stopped = threading.Event()

    def endless(*_, **__):
        try:
            while not stopped.wait(0.01):
                advance("Searching", 1, 4)
        finally:
            stopped.set()

    with monkeypatch.context() as patch:
        patch.setattr(fairflag, "study", endless)
        tab = at_groups.press("Run the audit")
        assert (tab.text("#task"), tab.page.progress["value"]) == ("Searching", "0.25")
        assert "The run was cancelled" in tab.press("Cancel").text("#ready")
        assert stopped.wait(30)
    assert "tries" not in plan_of(run(tab.press("Groups"), tolerance="2"))["part"][0]


@pytest.mark.slow
def test_the_demo_is_ready_to_run(tab):
    tab.press("Try the demo").press("Next").press("Next")
    assert b"Disparity" in run(tab).download("Download the report")
