import numpy as np
import pages
import polars as pl
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from naive_privacy import exposed
from pages import from_counts, page_of, parsed, result_of, rows_of

import fairflag
from fairflag.cli import main
from fairflag.report.audit.heat_map import heat_map_of
from fairflag.report.audit.scorecard import scorecard_of
from fairflag.report.console import render, report_blocks
from fairflag.report.descriptors.wording import rounded_down
from fairflag.report.privacy import Disclosure

SIZES = st.sampled_from([0, 1, 4, 9, 10, 30, 200])
RATES = st.sampled_from([0, 0.1, 0.5, 1])


@given(st.lists(SIZES.filter(bool), min_size=2, max_size=9), st.integers(0, 10**6))
def test_no_combination_of_released_sums_is_about_a_few_people(sizes, seed):
    random, people = np.random.default_rng(seed), np.array([*sizes, 50])
    groups = dict(enumerate(random.random((12, len(people))) < 0.4))
    disclosure = Disclosure(people, random.binomial(people, 0.3), 10)
    shown = disclosure.release({key: groups[key] for key in range(6)}, essential=[3, 1])
    shown += disclosure.release({key: groups[key] for key in range(6, 12)})
    assert not exposed(people, [people > 0, *(groups[key] for key in shown)])


@pytest.mark.parametrize(("strays", "is_safe"), [(0, True), (1, False), (9, False), (10, True)])
def test_a_sample_of_a_large_table_misses_no_few_people(strays, is_safe):
    """Three columns of 0 and 1 add up to 1, but for the strays."""
    random = np.random.default_rng(strays)
    kinds, others = random.integers(3, size=40_000), random.random((20, 40_000)) < 0.3
    kinds[random.choice(len(kinds), strays, replace=False)] = 3
    groups = dict(enumerate([*(kinds == kind for kind in range(3)), *others]))
    shown = Disclosure(np.ones(len(kinds)), others[0], 10).release(groups, first=list(groups))
    assert set(groups) - set(shown) == (set() if is_safe else {2})


def test_a_small_table_with_many_attributes_hides_nothing_needlessly():
    random = np.random.default_rng(0)
    columns = random.integers(5, size=(6, 200))
    groups = {(at, code): columns[at] == code for at in range(6) for code in range(5)}
    assert len(Disclosure(np.ones(200), random.random(200) < 0.3, 10).release(groups)) == 30


def test_groups_past_the_limit_are_the_smallest_and_are_not_shown(monkeypatch):
    monkeypatch.setattr("fairflag.report.privacy.disclosure.MOST_RELEASED", 2)
    people = np.array([20, 50, 30, 40])
    assert Disclosure(people, people // 2, 10).release({at: [at] for at in range(4)}) == [1, 3]


def printed_groups(result):
    """The cells of every group whose flags the page gives, read from its tables and heat map."""
    cells = result.cells
    page = parsed(page_of(result, descriptors=True))
    scorecard = scorecard_of(result)
    columns = {
        attribute.name: np.array(attribute.values)[codes]
        for attribute, codes in zip(cells.attributes, cells.codes.T, strict=True)
    }

    def inside(group):
        meets = [np.isin(columns[name], group[name]) for name in group]
        return np.all([cells.rows > 0, *meets], axis=0)

    if f"{result.flagged:,} of {result.rows:,}" in page.text:
        yield inside({})
    for table in page.select("table.values"):
        for label, row in rows_of(table).items():
            if row["Flagged"] not in ("hidden", ""):
                yield inside({table.th.text: [label]})

    with_figures = {row.th.text for row in page.select("tbody tr") if " to " in row.text}
    with_figures |= {row.span.text for row in page.select(".label") if row.small.text}
    with_figures |= {card.h3.text[3:] for card in page.select(".finding:has(.counts)")}
    compared = [*scorecard.comparisons.disparities, *scorecard.on_page_one()]
    parts = [part for finding in result.findings for part in finding.parts]
    others = [*result.minor_differences, *result.clearance.not_cleared, *parts]
    for each in [*(each.estimate for each in compared), *others]:
        if scorecard.view.names.heading(each) in with_figures:
            yield from map(inside, (each.group, each.against or {}))

    said = page.select_one("#descriptors").text
    tests = result.descriptor_tests
    for each in [*tests.frontier.points, *(setting.result for setting in tests.settings)]:
        if any(form.format(each.descriptor) in said for form in ("“{}” covers", "Found: {}.")):
            yield each.descriptor.covers(cells)
    for table in page.select(".heat"):
        heat = heat_map_of(scorecard)
        where = heat.title.partition(", where ")[2].partition(" is ")[0]
        among = {where: compared[0].estimate.group[where]} if where else {}
        for down, row in rows_of(table).items():
            for across, text in row.items():
                if " of " in text and " to " not in text:
                    yield inside({**among, heat.row_name: [down], heat.column_name: [across]})


def hidden_values(result):
    disclosure = scorecard_of(result).view.disclosure
    values = (value for values in result.attributes.values() for value in values)
    return {value.value for value in values if not disclosure.shows_group(value.group)}


@settings(max_examples=25)
@given(st.lists(st.tuples(SIZES, RATES), min_size=10, max_size=10))
def test_no_small_group_follows_from_a_page_of_nested_attributes(counts):
    lines = [
        (f"r{at // 4}", f"c{at // 2}", "FM"[at % 2], k := round(size * rate), size - k)
        for at, (size, rate) in enumerate([*counts, (300, 0.1), (40, 0.2)])
        if size
    ]
    result = from_counts(["region", "country", "sex"], *lines)
    assert not exposed(result.cells.rows, list(printed_groups(result)))


def test_a_region_less_a_country_is_not_one_person():
    lines = [("Europe", "NL", 40, 760), ("Europe", "DE", 15, 285), ("Africa", "Morocco", 10, 190)]
    lines += [("Africa", "Eritrea", 1, 0), ("Asia", "India", 8, 142), ("Asia", "Nepal", 0, 9)]
    result = from_counts(["region", "country"], *lines)
    assert hidden_values(result) == {"Morocco", "Eritrea", "Asia", "Nepal"}
    for text in (pages.visible(page_of(result)), str(result)):
        assert "Eritrea" not in text and "Nepal" not in text


def test_a_finding_and_two_margins_are_not_one_person():
    lines = [("F", "A", 192, 442), ("F", "B", 26, 509), ("M", "A", 20, 365), ("M", "B", 1, 0)]
    result = from_counts(["sex", "origin"], *lines)
    assert scorecard_of(result).view.shows(result.findings[0])
    assert not exposed(result.cells.rows, list(printed_groups(result)))


def test_a_heat_map_pools_nothing_and_gives_bounds_where_it_must_hide():
    lines = [(job, "F", 60 if job == "a" else 15, 90) for job in "abc"]
    lines += [(job, "M", 80 if job == "a" else 20, 120) for job in "abc"]
    result = from_counts(["job", "sex"], *lines, *((job, None, 4, 1) for job in "abc"))
    heat = rows_of(parsed(page_of(result)).select_one(".heat"))
    assert [row["M"] for row in heat.values()] == ["40.0% 80 of 200", *["14.3% 20 of 140"] * 2]
    # Of 64 flags among the women and the five of no recorded sex, 59 to 64 are the women's.
    assert heat["a"]["F"] == "39.3% to 42.7% of 150"
    assert set(heat["a"]) == {"F", "M"}


def test_fit_and_the_descriptor_commands_hide_a_group_of_two(tmp_path):
    sexes = ["F"] * 120 + ["M"] * 78 + ["Xenia"] * 2
    table = pl.DataFrame({"sex": sexes, "paid": np.random.default_rng(0).normal(size=200)})
    table.with_columns(alert=pl.col("sex") == "Xenia").write_csv(path := tmp_path / "in.csv")

    def run(command, *words):
        result = CliRunner().invoke(main, [command, str(path), "--protected", "sex", *words])
        assert result.exit_code == 0, result.output
        return pages.words(result.stdout)

    fitted = run("fit", "--method", "isolation-forest", "-o", str(tmp_path / "model"))
    assert "M or 1 other value 80 " in fitted
    for command in ("descriptor", "frontier"):
        assert "Xenia" not in fitted + run(command, "--flag", "alert", "--no-chance")
        assert "Xenia" in run(command, "--flag", "alert", "--no-chance", "--min-group", "1")


def test_a_zero_that_may_be_withheld_is_pointed_out_beside_its_finding():
    table = {"sex": [*"FFMM"], "alert": [1, 0, 1, 0], "n": [90, 0, 64, 38]}
    result = fairflag.audit(table, protected="sex", flag="alert", count="n")
    assert "may stand for a small one" in pages.visible(page_of(result), ".finding")
    assert "may stand for a small one" in pages.words(result)


@settings(max_examples=60)
@given(st.lists(st.tuples(SIZES.filter(bool), RATES), min_size=1, max_size=5))
def test_no_small_value_can_be_read_or_subtracted(values):
    lines = [(f"v{n}", k := round(size * rate), size - k) for n, (size, rate) in enumerate(values)]
    result = from_counts(["job"], *lines, ("large", 40, 360))
    page = parsed(page_of(result))
    shown = rows_of(page.select_one("table.values"))
    values = result.attributes["job"]
    assert not any(value.value in shown for value in values if value.rows < 10)
    hidden = [v for v in values if v.rows < 10 or shown[v.value]["Flagged"] == "hidden"]
    if hidden and f"{result.flagged:,} of {result.rows:,}" in page.text:
        people = sum(value.rows for value in hidden)
        assert len(hidden) > 1
        assert people >= 10
        for row in (shown[value.value] for value in hidden if value.rows >= 10):
            assert row.get("Ratio", "") == row.get("95% range", "") == ""


def test_the_total_is_hidden_sooner_than_a_comparison_of_large_groups():
    result = from_counts(["sex"], ("F", 3000, 700), ("M", 517, 483), ("X", 1, 7))
    assert "3,518 of 4,708" in " ".join(result.reading.notes)
    text = render(report_blocks(result.present("text", descriptors=True)))
    for said in (pages.visible(page_of(result, descriptors=True)), pages.words(text)):
        assert "Sex: F, compared with M. Flagged 1.57 times" in said
        assert "3,517 of 4,700 flagged (74.8%). That leaves out 8 people" in said
        assert "3,518" not in said and "1,190" not in said
    with pytest.raises(fairflag.InputError, match="frontier is hidden"):
        result.plot(Figure().add_subplot(), kind="frontier")


def with_a_second_attribute(**settings):
    """Its two values give the total, so that hiding the total would gain nothing."""
    lines = [
        ("F", "a", 150, 350),
        ("F", "b", 150, 350),
        ("M", "a", 260, 2240),
        ("M", "b", 257, 2243),
    ]
    return from_counts(["sex", "job"], *lines, ("X", "a", 1, 7), **settings)


def test_where_the_total_is_known_a_large_value_is_hidden_as_cover():
    result = with_a_second_attribute()
    html = page_of(result, descriptors=True)
    shown = rows_of(parsed(html).select_one("table.values"))
    assert [row["Flagged"] for row in shown.values()] == ["300", "hidden", ""]
    assert shown["M"]["Rate"] == "10.2% to 10.4%"
    for text in (pages.visible(html), pages.words(result)):
        assert "517" not in text and "12.5%" not in text
        assert "Sex: F, compared with everyone else" in text and "compared with M" not in text
    curve = result.plot(Figure().add_subplot(), kind="frontier").lines[0].get_xydata()
    assert 517 in [point.beta for point in result.descriptor_tests.frontier.points]
    assert 510 in curve
    assert not (curve % 10).any()


def test_a_table_of_three_people_shows_no_count_of_flags():
    table = {"sex": [*"FFM"], "alert": [1, 1, 0]}
    roles = {"protected": "sex", "flag": "alert"}
    audited = fairflag.audit(table, **roles)
    for result in (
        audited,
        fairflag.frontier(table, **roles),
        fairflag.find_descriptor(table, **roles),
    ):
        for text in (pages.words(result), pages.visible(result.to_html())):
            assert "2 of" not in text and "66.7" not in text and "is hidden" in text
    assert "2 of 3 flagged" in str(fairflag.audit(table, **roles, hide_under=1))


def test_hide_under_hides_more_or_less_and_changes_no_figure():
    lines = [("a", 100, 900), ("b", 90, 910), ("c", 60, 540), ("Rarely", 21, 19)]
    plain, strict = (from_counts(["job"], *lines, hide_under=least) for least in (None, 50))
    assert strict.findings == plain.findings and strict.attributes == plain.attributes
    assert "Job: Rarely" in str(plain)
    for text in (pages.words(strict), pages.visible(page_of(strict))):
        assert "Rarely" not in text and "52.5%" not in text and "not named" in text
    lenient = from_counts(["job"], *lines, min_group=50, hide_under=5)
    assert "Rarely 40 21 52.5%" in pages.words(lenient)
    assert "Rarely" not in str(from_counts(["job"], *lines, min_group=50))


def test_every_form_hides_the_same_whichever_comes_first():
    first, second = with_a_second_attribute(), with_a_second_attribute()
    first.present("text", descriptors=True)
    first.to_workbook()
    assert page_of(first, descriptors=True) == page_of(second, descriptors=True)


def test_a_descriptor_that_leaves_out_few_people_is_withheld():
    result = from_counts(["job"], ("a", 600, 5), ("b", 0, 8))
    assert any(test.outcome == "found" for test in result.descriptor_tests.settings)
    text = pages.visible(page_of(result, descriptors=True), "#descriptors")
    assert "It is not shown" in text
    assert "job is a" not in text


def test_plots_hide_what_the_page_hides():
    ax = result_of(pages.within).plot(Figure().add_subplot(), kind="values")
    assert [label.get_text() for label in ax.get_yticklabels()] == ["Sex: F, compared with M"]


def test_a_comparison_counts_a_small_group_only_with_others():
    tables = parsed(page_of(pages.comparison(rare=6))).find_all(
        "caption", string="Who gains or loses flags"
    )
    [moves] = [rows_of(caption.parent) for caption in tables]
    assert not any("script" in label for label in moves)
    assert any(label.endswith(" or 1 other value") for label in moves)
    assert all(int(row["People"].replace(",", "")) >= 10 for row in moves.values())


def test_a_few_people_who_were_all_flagged_are_not_counted():
    lines = [("a", "x", 3, 0), ("a", "y", 50, 450), ("b", "y", 50, 450)]
    result = from_counts(["job", "band"], *lines, controls=["band"])
    assert result.clearance.always_flagged == 3
    for text in (pages.visible(page_of(result)), pages.words(result)):
        assert "flagged: 3 people" not in text


def test_the_terminals_descriptor_tests_hide_what_the_page_hides():
    result = with_a_second_attribute()
    text = pages.words(render(report_blocks(result.present("text", descriptors=True))))
    assert "517" in str(result.descriptor_tests.to_dict())
    assert "517" not in text
    assert "Perfect separation 0 0 No list does that" in text


def test_rounding_the_frontier_does_not_take_it_below_the_chance_band():
    lines = [(f"v{n}", 3 + n % 2, 60) for n in range(8)]
    result = from_counts(["job"], *lines, ("rare", 1, 4))
    assert result.descriptor_tests.frontier.chance.p_value > 0.5
    drawn = rounded_down(result.descriptor_tests.frontier, result.min_group)
    for point in drawn.points:
        assert point.alpha >= np.interp(point.beta, drawn.chance.beta, drawn.chance.low)


def test_a_descriptor_that_adds_a_few_people_to_a_shown_value_is_withheld():
    lines = [("a", "F", 60, 20), ("b", "F", 0, 500), ("b", "M", 0, 500), ("b", "X", 3, 2)]
    result = from_counts(["job", "sex"], *lines)
    assert "job is a, or sex is X" in str(result.descriptor_tests.settings[1].result.descriptor)
    assert "sex is X" not in pages.visible(page_of(result, descriptors=True), "#descriptors")


def test_a_hidden_value_is_no_reference():
    given = with_a_second_attribute(reference={"sex": "M"})
    assert not parsed(page_of(given)).select_one("table.values").find(string="reference")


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
    shown = rows_of(parsed(page_of(result)).select_one("#rates table"))
    assert list(shown) in (["job: a", "job: b"], ["job: a", "job: c"])
    assert (shown["job: a"]["Miss rate"], shown["job: a"]["Hit rate"]) == ("33.3%", "69.0%")


def test_a_rate_by_outcome_is_not_subtracted_across_attributes():
    """Both countries are large, but Eritrea has one true case."""
    outcomes = {("Africa", "Morocco"): (20, 20), ("Africa", "Eritrea"): (1, 0)}
    outcomes |= {("Asia", "India"): (30, 30), ("Asia", "Nepal"): (15, 15)}
    lines = [
        (*place, *counts)
        for place, cases in outcomes.items()
        for counts in [(1, *cases), (0, 30, 300)]
    ]
    result = from_counts(["region", "country", "fraud"], *lines, label="fraud")
    shown = rows_of(parsed(page_of(result)).select_one("#rates table"))
    assert "region: Africa" in shown and "country: Morocco" not in shown


def test_a_cut_at_the_top_gives_the_total_so_a_value_is_hidden_in_its_place():
    rng = np.random.default_rng(0)
    sex = np.repeat([*"FMX"], [500, 497, 3])
    table = {"sex": sex, "risk": rng.normal(size=1000) + (sex == "F")}
    roles = {"protected": "sex", "score": "risk"}
    assert hidden_values(fairflag.audit(table, **roles, top="10%")) == {"M", "X"}
    assert hidden_values(fairflag.audit(table, **roles, threshold=2)) == {"X"}


def test_the_total_does_not_show_that_no_holder_of_a_rare_value_was_flagged():
    lines = [("a", 100, 900), ("b", 100, 900), ("c", 0, 6), ("d", 0, 6)]
    assert "200 of 2,012" not in str(from_counts(["job"], *lines))
    assert "201 of 2,013" in str(from_counts(["job"], *lines[:-1], ("d", 1, 6)))


def test_the_size_of_a_hidden_group_is_hidden_where_all_in_it_were_flagged():
    counts = {"a": (200, 300), "b": (100, 300), "c": (17, 20), "d": (2, 1)}
    lines = [(job, fraud, counts[job][fraud], 0) for job in counts for fraud in (0, 1)]
    result = from_counts(["job", "fraud"], *lines, label="fraud", metric="false-discovery-rate")
    assert hidden_values(result) == {"c", "d"}
    assert "37" not in pages.visible(page_of(result), "#values") and "held by" not in str(result)


def test_no_note_on_the_input_gives_a_hidden_total():
    table = {"sex": [*"FFMMXX"], "step": ["Review", "Pay"] * 3, "n": [300, 700, 517, 4483, 1, 7]}
    result = fairflag.audit(table, protected="sex", flag="step", flagged="Review", count="n")
    assert "(818)" in " ".join(result.reading.notes)
    for text in (pages.words(result), pages.visible(page_of(result))):
        assert "flagged means 'Review'" in text and "818" not in text and "5,190" not in text
