import math
import re
from dataclasses import replace

import pages
import polars as pl
import pytest
from pages import html_of, page_of, parsed, result_of, rows_of, visible, words

import fairflag
from fairflag.metrics import FairnessEstimate


def with_fairness(*estimates, **changes):
    comparison = result_of(pages.comparison)
    methods = [
        replace(method, fairness=FairnessEstimate(*estimate, 0.9), **changes)
        for method, estimate in zip(comparison.methods, estimates, strict=False)
    ]
    return replace(comparison, methods=tuple(methods))


def test_the_page_gives_each_methods_figures():
    page = parsed(html_of(pages.comparison))
    evenness, _, detections, costs = map(rows_of, page.select("table")[:4])
    base, other = result_of(pages.comparison).methods
    for method in (base, other):
        assert evenness[method.title]["Fairness"] == f"{method.fairness.value:.2f}"
        assert evenness[method.title]["Ceiling"] == f"{method.fairness.ceiling:.2f}"
        assert detections[method.title]["Lost"] == str(method.accuracy.lost)
    assert costs[other.title]["Added"] == str(other.added)
    assert len(page.select("figure.plot")) == 2


def test_gains_and_losses_add_up_within_an_attribute():
    base, other = result_of(pages.comparison).methods
    caption = parsed(html_of(pages.comparison)).find("caption", string="Who gains or loses flags")
    moves = rows_of(caption.parent)
    for attribute in ("sex", "region"):
        changes = [
            int(row["Change"]) for label, row in moves.items() if label.startswith(attribute)
        ]
        assert sum(changes) == other.flagged - base.flagged


@pytest.mark.parametrize(
    ("verdict", "title", "said"),
    [
        ("worth it", "Recommended: Deviation", "We recommend “Deviation”"),
        ("too close to call", "Too close to call", "may or may not be worth it"),
        ("costs too much", "No change is recommended", "it costs too much"),
        ("no clear gain", "No change is recommended", "No other method is clearly more even"),
    ],
)
def test_page_one_says_whether_there_is_a_gap_and_what_to_do(verdict, title, said):
    comparison = result_of(pages.comparison)
    base, other = comparison.methods
    methods = base, replace(other, change=replace(other.change, verdict=verdict))
    recommended = "deviation" if verdict == "worth it" else None
    summary = replace(comparison, methods=methods, recommended=recommended).present("text").summary
    assert summary.title == title
    assert "has a real gap" in summary.conclusion and said in summary.conclusion
    assert ("may be chance" in summary.sureness) == (verdict == "no clear gain")
    statements = " ".join(map(str, summary.statements))
    assert (
        f"catches {other.accuracy.detected} true cases against {base.accuracy.detected}"
        in statements
    )
    assert "often than chance" in statements and "so 1 is even" in statements
    assert summary.next_step
    assert summary.gist == summary.figures[1]
    assert f"It catches {other.accuracy.detected} true cases." in summary.gist[1]


@pytest.mark.parametrize("against_chance", ["better", "unclear", "worse"])
def test_a_recommendation_warns_of_added_flags_that_do_not_beat_chance(against_chance):
    comparison = result_of(pages.comparison)
    base, other = comparison.methods
    other = replace(other, added_flags=replace(other.added_flags, against_chance=against_chance))
    comparison = replace(comparison, methods=(base, other), recommended="deviation")
    conclusion = comparison.present("text").summary.conclusion
    assert ("no better than flags given at random" in conclusion) == (against_chance != "better")


def test_the_command_to_train_says_so_if_its_method_is_not_recommended():
    comparison = result_of(pages.rescoring)
    caution = "do not show that it is worth it"
    assert caution in words(replace(comparison, recommended=None))
    assert caution not in words(replace(comparison, recommended="rescorer"))


def test_page_one_has_the_users_words_and_no_option_or_path(tmp_path):
    table = {"x1": [1] * 1000 + [2] * 1000}
    table["old"] = [row % 4 == 0 and row < 1200 for row in range(2000)]
    table["new"] = [row % 7 == 0 for row in range(2000)]
    pl.DataFrame(table).write_csv(tmp_path / "stops.csv")
    comparison = fairflag.compare(
        tmp_path / "stops.csv",
        protected="x1",
        flag=["old", "new"],
        title="Two rules",
        flag_word="frisked",
        column_labels={"x1": "sex", "old": "The 2019 rule"},
        value_labels={"x1": {1: "male", 2: "female"}},
    )
    first = visible(page_of(comparison), ".first-page")
    for expected in ("Two rules", "The 2019 rule", "Sex: male, compared with female", "frisked"):
        assert expected in first
    assert not re.search(r"--\w|x1", first) and str(tmp_path) not in first
    assert "sex: male" in visible(page_of(comparison))


def test_no_form_holds_a_time_so_a_rerun_gives_the_same_bytes():
    comparison = result_of(pages.rescoring)
    slower = tuple(replace(method, seconds=987.6) for method in comparison.methods)
    again = replace(comparison, methods=slower)
    assert (str(again), again.to_html()) == (str(comparison), comparison.to_html())


def test_the_flags_of_three_people_cannot_be_worked_out():
    table = {"race": ["a"] * 500 + ["b"] * 500 + ["c"] * 3}
    table["old"] = [row < 100 or 500 <= row < 537 or row > 1000 for row in range(1003)]
    table["new"] = [row < 70 or 500 <= row < 560 or row > 1001 for row in range(1003)]
    comparison = fairflag.compare(table, protected="race", flag=["old", "new"])
    for text in (words(comparison), visible(page_of(comparison))):
        assert "0.37" in text
        assert not re.search(r"\b(139|131)\b", text)


def test_the_page_links_its_sections_and_prints_no_stray_digits():
    page = parsed(html_of(pages.rescoring))
    links = [link["href"] for link in page.select("nav a")]
    assert len(links) == 11
    assert all(page.select_one(link) for link in links)
    assert not re.search(r"\.\d{5}", visible(html_of(pages.rescoring)))
    assert len(page.select("figure.plot")) == 3


def test_the_ceiling_is_the_same_for_methods_that_flag_as_many():
    ceilings = [method.fairness.ceiling for method in result_of(pages.rescoring).methods]
    assert max(ceilings) - min(ceilings) < 0.03


@pytest.mark.parametrize("methods", [1, 2])
def test_methods_with_nothing_to_measure_still_make_a_page(methods):
    comparison = with_fairness(*[(math.nan,) * 3] * methods, audit=None, accuracy=None)
    for text in (words(comparison), visible(page_of(comparison))):
        assert "It flagged nobody, or everybody" in text
        assert "nan" not in text.split()


def test_a_notebook_gets_the_tables():
    assert "How evenly each flags" in visible(result_of(pages.comparison)._repr_html_(), ".report")


def test_one_method_is_compared_with_nothing():
    comparison = with_fairness((0.5, 0.4, 0.6))
    for text in (words(comparison), visible(page_of(comparison))):
        assert "How evenly each flags" in text
        assert "Who gains or loses" not in text
        assert "What each changes" not in text


def headline_of_new_flags(*new):
    table = {"sex": ["F"] * 1000 + ["M"] * 1000}
    for column, counts in {"old": (500, 200), "new": new}.items():
        table[column] = [row < count for count in counts for row in range(1000)]
    table["fraud"] = [row % 3 == 0 for row in range(2000)]
    found = fairflag.compare(table, protected="sex", flag=["old", "new"], label="fraud")
    summary = found.present("text").summary
    return " ".join([summary.title, *map(str, summary.statements)])


def test_a_recommendation_says_if_it_flags_far_more_or_leaves_a_disparity():
    headline = headline_of_new_flags(740, 650)
    assert headline.startswith("Recommended: new") and "1,390 flags against 700" in headline
    assert "An audit of “new” still finds a gap." in headline


def test_flags_that_more_than_double_are_not_recommended():
    headline = headline_of_new_flags(750, 660)
    assert "Recommended" not in headline and "1,410 flags against 700" in headline
