"""Making a plan, page by page, without scripts."""

import tomllib

import polars as pl
import pytest
import xlsxwriter
from pages import HOSTILE

from benchmarks.app_visitor import Visitor
from fairflag.app.labels import _HELP, _LABELS
from fairflag.settings.commands import COMMANDS, PART_COMMANDS


def plan_of(tab):
    report = Visitor(tab.address.split("?")[0].rpartition("/")[0] + "/report")
    return tomllib.loads(report.download("Download the plan").decode())


def test_the_counts_follow_each_choice(tab, cases_file, cases):
    tab.upload(cases_file)
    assert tab.text("#status") == "3,000 rows"
    assert "age Number, 62 values from 18 to 79" in tab.text("#columns")

    tab.enter(filter_column="office").enter("Add filter", filter_value="North")
    north = cases.filter(office="North")
    assert tab.text("#status") == f"{north.height:,} rows"

    tab.press("Next").enter(flag="decision")
    assert "Tick the values that mean flagged." in tab.text("#counts")
    tab.enter(flagged="Review")
    assert (
        tab.text("#status")
        == f"Flagged: {north.filter(decision='Review').height} of {north.height:,}"
    )

    tab.press("Next").enter(protected=["sex"])
    women = north.filter(sex="F").height
    assert tab.text("#counts .shares") == f"F {women} M {north.height - women}"


def test_a_filter_that_was_filled_in_is_not_lost_by_going_on(tab, cases_file):
    tab.upload(cases_file).enter("Next", filter_column="age", filter_sign=">=", filter_value="65")
    assert plan_of(tab)["where"] == ["age>=65"]
    tab.press("Back").press("Remove the filter age is at least 65")
    assert "where" not in plan_of(tab)


def test_a_filter_that_keeps_nobody_is_refused_beside_it_and_can_be_removed(tab, cases_file):
    tab.upload(cases_file).enter("Next", filter_column="age", filter_sign=">", filter_value="200")
    assert "No row is left after “Rows to keep”" in tab.text("#where-field .error")
    assert tab.press("Remove the filter").text("#status") == "3,000 rows"


def test_a_workbook_asks_for_its_sheet(tab, cases, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "years.xlsx") as workbook:
        cases.head(50).write_excel(workbook, "2023")
        cases.head(70).write_excel(workbook, "2024")
    tab.upload(tmp_path / "years.xlsx").press("Next")
    assert "Choose the sheet" in tab.text("#sheet-field .error")
    assert tab.enter(sheet="2024").text("#status") == "70 rows"


def test_several_files_make_one_table(tab, cases, tmp_path):
    paths = [tmp_path / "first.csv", tmp_path / "second.parquet"]
    cases.head(100).write_csv(paths[0])
    cases.tail(50).write_csv(paths[1])
    assert tab.upload(*paths).text("#status") == "150 rows"
    assert plan_of(tab)["data"] == ["first.csv", "second.parquet"]


def test_a_file_that_is_no_table_is_refused_beside_the_field(tab, tmp_path):
    (tmp_path / "scan.pdf").write_bytes(b"%PDF-1.7")
    assert "scan.pdf is a PDF file" in tab.upload(tmp_path / "scan.pdf").text("#files-error")


def test_a_table_with_no_rows_goes_no_further(tab, cases, tmp_path):
    cases.clear().write_csv(tmp_path / "none.csv")
    assert "has no rows" in tab.upload(tmp_path / "none.csv").press("Next").text("#page-error")


def test_values_are_named_merged_and_marked_missing(at_groups, cases):
    tab = at_groups.enter(protected=["origin"]).press("Table").follow("values of origin")
    names = {"home": "Born here", "east": "Abroad", "west": "Abroad", "U": ""}
    values = [cell.text for cell in tab.page.select(".naming tbody th")]
    tab.enter(new_name=[names[value] for value in values], is_missing=str(values.index("U")))
    assert tab.reload().values("new-name") == [names[value] for value in values]

    abroad = cases.filter(pl.col("origin").is_in(["east", "west"])).height
    home = cases.filter(origin="home").height
    missing = cases.height - abroad - home
    assert (
        tab.text("#counts .shares") == f"Abroad {abroad:,} Born here {home:,} (missing) {missing}"
    )

    tab.enter("Done", new_name=[""] * len(values), is_missing=[])
    assert plan_of(tab).keys().isdisjoint(["derive", "missing", "value_labels"])


def test_yes_or_no_columns_are_joined(tab, tmp_path):
    table = {"is_black": [1, 1, 0, 0, 1], "is_white": [0, 0, 1, 0, 1]}
    pl.DataFrame(table).write_csv(tmp_path / "ticks.csv")
    tab.upload(tmp_path / "ticks.csv").enter("Join them", join_columns=list(table))
    assert tab.text("#join-error") == "Give the new column a name."
    tab.enter("Join them", join_name="race")
    assert "race Category, 4 values black 2 More than one 1" in tab.text("#columns")


def test_another_way_to_say_who_was_flagged_sets_the_first_aside(at_groups):
    tab = at_groups.press("Back").enter(way="score").enter(score="risk", cut_value="10%")
    assert tab.text("#status") == "Flagged: 300 of 3,000"
    assert "flag" not in plan_of(tab)
    assert tab.enter(way="flag").values("flagged") == ["Review"]
    assert tab.enter(way="score").values("cut-value") == ["10%"]


def test_ticks_do_not_outlive_their_column(at_groups, cases):
    tab = at_groups.press("Back").enter(flag="fraud")
    assert tab.values("flagged") == ["1"]
    assert tab.text("#status") == f"Flagged: {cases['fraud'].sum()} of 3,000"


@pytest.mark.parametrize(
    ("name", "typed", "said"),
    [
        ("tolerance", "a lot", "“The limit” must be"),
        ("min_group", "0", "“Smallest group to assess” must be"),
        ("column_labels", "no sign here", "Give “Names for columns” once for each"),
    ],
)
def test_a_mistake_stands_beside_its_field_and_keeps_the_text(at_groups, name, typed, said):
    tab = at_groups.enter("Run the audit", **{name: typed})
    for _ in range(2):
        assert said in tab.text(f"#{name}-field .error")
        assert tab.values(name) == [typed]
        assert tab.values("protected") == ["sex"]
        tab.reload()
    fold = tab.page.select_one(f"#{name}").find_parent("details")
    assert fold is None or fold.has_attr("open")


def test_what_is_yet_to_be_chosen_is_no_mistake_until_going_on(tab, cases_file):
    assert not tab.upload(cases_file).press("Next").text(".error")
    assert "Choose the column" in tab.press("Next").text("#flag-field .error")
    assert "Choose the column" in tab.press("Groups").press("Run").text("#flag-field .error")


def test_a_reference_and_cuts_go_with_their_attribute(at_groups):
    tab = at_groups.enter(protected=["sex", "age"]).enter(reference=["M", ""], bins="30, 60")
    assert "under 30" in tab.text("#counts")
    assert [plan_of(tab)[name] for name in ("reference", "bins")] == [
        {"sex": "M"},
        {"age": "30, 60"},
    ]
    assert "such as 25, 45, 65" in tab.enter(bins="60, 30").text("#bins-error")
    tab.enter(protected=["origin"])
    assert plan_of(tab).keys().isdisjoint(["reference", "bins"])


def test_counts_that_are_read_as_single_people_bring_a_question(tab, cases, tmp_path):
    cases.group_by("sex", "origin", "fraud").len("people").write_csv(tmp_path / "counts.csv")
    tab.upload(tmp_path / "counts.csv").press("Next").enter(flag="fraud")
    tab.press("Next").enter("Run", protected=["sex"])
    assert "how many people each row stands for" in tab.text("#questions")
    tab.press("Yes, it counts the people of each row")
    assert plan_of(tab)["count"] == "people"


def test_a_question_is_answered_and_the_answer_taken_back(tab, schools_file):
    tab.upload(schools_file).press("Next").enter(way="flagged_count")
    tab.enter("Next", flagged_count="barred", count="pupils").enter("Run", protected="district")
    assert "'Statewide' seems to add up other rows" in tab.text("#questions")

    assert tab.press("It is a total").text("#status") == "Flagged: 300 of 8,000"
    assert plan_of(tab)["where"] == ["district!=Statewide"]
    assert tab.press("Take back").text("#status") == "1 question to answer"


def test_two_tabs_on_one_study_do_not_disturb_each_other(at_groups):
    first = at_groups
    second = Visitor(first.address)
    first.enter(protected=["origin"])
    second.enter(tolerance="1.5")

    assert (first.reload().values("protected"), first.values("tolerance")) == (["origin"], [""])
    assert (second.reload().values("protected"), second.values("tolerance")) == (["sex"], ["1.5"])


def test_every_setting_of_an_audit_has_a_field(at_groups):
    tab = at_groups
    fields = {"title", "reference", "bins", "where", "population", "top", "threshold", "above"}
    fields.update(tab.values("shown"), tab.press("Table").values("shown"))
    tab.press("Decision").enter(label="fraud", unit="office", count="jobs")
    for way in ("score", "flagged_count", "flag"):
        fields.update(tab.enter(way=way).values("shown"))
    on_other_pages = {"each", "population_count", "sheet"}
    assert COMMANDS["audit"].keywords.declared.keys() - fields == on_other_pages


def test_every_label_is_that_of_a_setting():
    declared = {name for command in PART_COMMANDS for name in COMMANDS[command].declared}
    assert {*_LABELS, *_HELP} <= declared


def test_users_text_stays_text_and_comes_back_whole(tab, tmp_path):
    column = '<i id="made">"x"</i>'
    table = {column: HOSTILE * 20, "held": [HOSTILE[0], HOSTILE[5], "no"] * 40}
    path = tmp_path / "<img src=x>.csv"
    pl.DataFrame(table).write_csv(path)

    def check(tab):
        assert tab.status == 200
        assert not tab.page.select("main :is(script, img, i)")
        assert "\x1b" not in tab.text()

    check(tab.upload(path))
    check(tab.follow(f"values of {column}"))
    check(tab.press("Decision").enter(flag="held").enter(flagged=[HOSTILE[0], HOSTILE[5]]))
    check(tab.press("Next").enter(protected=column).enter(reference=HOSTILE[5]))
    assert tab.text("#status") == "Flagged: 80 of 120"
    assert plan_of(tab)["reference"] == {column: HOSTILE[5]}
    check(tab.visit(tab.home))


def test_a_closed_study_is_gone(tab, cases, tmp_path):
    cases.write_csv(tmp_path / "to close.csv")
    address = tab.upload(tmp_path / "to close.csv").address
    tab.visit(tab.home).press("Close to close.csv")
    assert tab.visit(address).status == 404


def test_a_doubt_about_the_decision_is_shown_unfolded_and_in_the_pages_words(tab, cases_file):
    tab.upload(cases_file).press("Next").enter(flag="decision").enter(flagged="Pay")
    caution = tab.text("#counts > .caution")
    assert "may be reversed. See “Values that mean flagged”." in caution
    assert "see “The unflagged are a random sample”" in caution
    assert not tab.enter(flagged="Review").page.select("#counts > .caution")


def test_a_comparison_asks_on_its_own_page_for_the_share_that_a_threshold_flags(tab, cases_file):
    plan = cases_file.with_name("plan.toml")
    plan.write_text('protected = ["sex"]\nscore = "risk"\nthreshold = 1\n')
    tab.upload(cases_file, plan)
    report = Visitor(tab.address.split("?")[0].rpartition("/")[0] + "/report")
    report.press("Run").wait_for_report()
    report.press("Fairer detectors")
    assert "Give the share that is flagged now" in report.text("#main-settings .error")
    assert not report.enter(contamination="20%").text("#main-settings .error")
