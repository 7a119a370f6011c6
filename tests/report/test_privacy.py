import numpy as np
import pages
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from matplotlib.figure import Figure
from pages import from_counts, html_of, parsed, result_of, rows_of
from scipy.optimize import linprog

from fairflag.report.audit.descriptors import summarise_descriptors
from fairflag.report.audit.page import audit_page
from fairflag.report.audit.privacy import hidden_cells
from fairflag.report.audit.text import audit_blocks
from fairflag.report.audit.values import value_table
from fairflag.report.audit.view import AuditView
from fairflag.report.console import render

SIZES = st.sampled_from([0, 1, 4, 9, 10, 30, 200])
RATES = st.sampled_from([0, 0.1, 0.5, 1])


def can_differ(rows, flagged, unknown, cell):
    """Whether a reader who knows the margins and the shown cells is left in doubt of `cell`."""
    places = np.indices(rows.shape).reshape(2, -1)
    sums = np.array([places[axis] == at for axis in (0, 1) for at in range(rows.shape[axis])]) * 1
    bounds = np.stack([np.where(unknown, 0, flagged), np.where(unknown, rows, flagged)], -1)
    target = (cell == places.T).all(axis=1) * 1
    least, most = (
        sign
        * linprog(
            sign * target, None, None, sums, sums @ flagged.ravel(), bounds.reshape(-1, 2)
        ).fun
        for sign in (1, -1)
    )
    return most - least > 0.5


@st.composite
def two_way_tables(draw):
    rows = draw(
        arrays(
            np.int64, array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=4), elements=SIZES
        )
    )
    return rows, np.ceil(rows * draw(arrays(float, rows.shape, elements=RATES))).astype(np.int64)


@given(two_way_tables())
def test_a_heat_map_settles_no_small_cell_that_its_margins_leave_open(table):
    rows, flagged = table
    hidden = hidden_cells(rows, flagged, 10, [])
    for cell in np.argwhere((rows > 0) & (rows < 10)):
        assert hidden[tuple(cell)]
        assert can_differ(rows, flagged, hidden, cell) == can_differ(rows, flagged, rows > 0, cell)


def test_a_heat_map_does_not_hide_behind_a_cell_that_a_finding_gives():
    rows = np.array([[5, 100], [20, 20], [300, 300]])
    finding = np.array([[0, 0], [0, 1], [0, 0]], dtype=bool)
    assert hidden_cells(rows, rows // 2, 10, [])[1].all()
    assert hidden_cells(rows, rows // 2, 10, [finding])[2].all()


@settings(max_examples=60)
@given(st.lists(st.tuples(SIZES.filter(bool), RATES), min_size=1, max_size=5))
def test_no_small_value_can_be_read_or_subtracted(values):
    lines = [(f"v{n}", k := round(size * rate), size - k) for n, (size, rate) in enumerate(values)]
    result = from_counts(["job"], *lines, ("large", 40, 360))
    table = value_table(AuditView(result), result.cells.attributes[0], most=100).table
    shown = {row[0]: dict(zip(table.header, row, strict=True)) for row in table.rows}
    hidden = [v for v in result.attributes["job"] if shown[v.value]["Flagged"] == "hidden"]
    assert all(value in hidden for value in result.attributes["job"] if value.rows < 10)
    if hidden:
        people = sum(value.rows for value in hidden)
        assert len(hidden) > 1
        assert people >= 10
        # A finding's four counts are given even where they show that nobody else was flagged.
        assert 0 < sum(value.flagged for value in hidden) < people or result.findings
        for row in (shown[value.value] for value in hidden):
            assert row["Rate"] == row.get("Ratio", "") == row.get("95% range", "") == ""


def test_the_value_hidden_as_cover_is_not_the_one_that_a_finding_gives():
    result = from_counts(["sex"], ("F", 300, 700), ("M", 517, 4483), ("X", 1, 7))
    html = audit_page(result)
    shown = rows_of(parsed(html).select_one("table.values"))
    assert [row["Flagged"] for row in shown.values()] == ["300", "hidden", "hidden", "518"]
    for text in (pages.visible(html), str(result)):
        assert "517" not in text
        assert "12.5%" not in text
    curve = result.plot(Figure().add_subplot(), kind="frontier").lines[-2].get_xydata()[:-1]
    assert 517 in [point.beta for point in result.descriptor_tests.frontier.points]
    assert 510 in curve
    assert not (curve % 10).any()


def test_a_descriptor_that_leaves_out_few_people_is_withheld():
    result = from_counts(["job"], ("a", 60, 20), ("b", 0, 4))
    assert any(test.outcome == "found" for test in result.descriptor_tests.settings)
    text = pages.visible(audit_page(result), "#descriptors")
    assert "It is not shown" in text
    assert "job is a" not in text


def test_plots_hide_what_the_page_hides():
    ax = result_of(pages.within).plot(Figure().add_subplot(), kind="values")
    assert [label.get_text() for label in ax.get_yticklabels()] == ["sex is F"]


def test_a_comparison_counts_a_small_group_only_with_others():
    tables = parsed(html_of(pages.comparison)).find_all(
        "caption", string="Who gains or loses flags"
    )
    [moves] = [rows_of(caption.parent) for caption in tables]
    [pooled] = [label for label in moves if "script" in label]
    assert " or " in pooled
    assert all(int(row["People"]) >= 10 for row in moves.values())


def test_a_few_people_who_were_all_flagged_are_not_counted():
    lines = [("a", "x", 3, 0), ("a", "y", 50, 450), ("b", "y", 50, 450)]
    result = from_counts(["job", "band"], *lines, controls=["band"])
    assert result.clearance.always_flagged == 3
    for text in (pages.visible(audit_page(result)), pages.words(result)):
        assert "flagged: 3 people" not in text


def test_the_terminals_descriptor_tests_hide_what_the_page_hides():
    result = from_counts(["sex"], ("F", 300, 700), ("M", 517, 4483), ("X", 1, 7))
    text = pages.words(render(audit_blocks(result, descriptors=True)))
    assert "517" in str(result.descriptor_tests)
    assert "517" not in text
    assert "Perfect separation (α = 0, β = 0): none exists" in text


def test_rounding_the_frontier_does_not_take_it_below_the_chance_band():
    lines = [(f"v{n}", 3 + n % 2, 60) for n in range(8)]
    result = from_counts(["job"], *lines, ("rare", 1, 4))
    assert result.descriptor_tests.frontier.chance.p_value > 0.5
    drawn = summarise_descriptors(AuditView(result), result.descriptor_tests).frontier
    for point in drawn.points:
        assert point.alpha >= np.interp(point.beta, drawn.chance.beta, drawn.chance.low)


def test_a_descriptor_that_adds_a_few_people_to_a_shown_value_is_withheld():
    lines = [("a", "F", 60, 20), ("b", "F", 0, 500), ("b", "M", 0, 500), ("b", "X", 3, 2)]
    result = from_counts(["job", "sex"], *lines)
    assert "job is a, or sex is X" in str(result.descriptor_tests.settings[1].result.descriptor)
    assert "sex is X" not in pages.visible(audit_page(result), "#descriptors")


def test_a_pair_with_a_hidden_value_gives_no_figure():
    result = from_counts(["sex"], ("F", 300, 700), ("M", 517, 4483), ("X", 1, 7))
    assert f"{result.scorecard[0].gap.ratio:.3f}" == "2.901"
    assert "F against everyone else" in pages.words(result)
    assert "F against M" not in pages.words(result)
    given = from_counts(
        ["sex"], ("F", 300, 700), ("M", 517, 4483), ("X", 1, 7), reference={"sex": "M"}
    )
    assert not parsed(audit_page(given)).select_one("table.values").find(string="reference")


def test_a_value_with_few_true_cases_has_no_rates_and_cannot_be_subtracted():
    outcomes = {
        "a": (200, 100, 90, 900),
        "b": (100, 80, 70, 700),
        "c": (20, 20, 20, 90),
        "d": (2, 1, 9, 99),
    }
    lines = [
        line
        for job, (tp, fn, fp, tn) in outcomes.items()
        for line in [(job, 1, tp, fn), (job, 0, fp, tn)]
    ]
    result = from_counts(["job", "fraud"], *lines, label="fraud")
    shown = rows_of(parsed(audit_page(result)).select_one("#rates table"))
    assert list(shown) == ["job is a", "job is b"]
    assert (shown["job is a"]["Miss rate"], shown["job is a"]["Precision"]) == ("33.3%", "69.0%")
