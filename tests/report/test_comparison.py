import math
import re
from dataclasses import replace

import pages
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
    evenness, costs, detections = map(rows_of, page.select("table")[:3])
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
    ("fairness", "p_value", "recommended", "said"),
    [
        (0.9, 0.001, "deviation", "Recommended: Deviation. It has a Fairness of 0.90 against 0.50"),
        (0.9, 0.001, None, "No method is worth it. The most even, Deviation, has a Fairness of"),
        (0.7, 0.2, None, "0.70 against 0.50 for Isolation Forest, a gap that may be chance"),
        (0.3, 0.2, None, "No method is worth it. None was more even"),
    ],
)
def test_the_headline_weighs_the_gain_and_gives_the_cost(fairness, p_value, recommended, said):
    base, other = result_of(pages.comparison).methods
    change = replace(other.change, gain_p_value=p_value)
    comparison = with_fairness((0.5, 0.4, 0.6), (fairness, 0.2, 1), change=change)
    headline = replace(comparison, recommended=recommended).present("text").summary.conclusion
    assert said in headline
    assert ("may be chance" in headline) == (fairness == 0.7)
    cost = f"catches {other.accuracy.detected} true cases against {base.accuracy.detected}"
    assert (cost in headline) == (fairness > 0.5)


def test_the_page_links_its_sections_and_prints_no_stray_digits():
    page = parsed(html_of(pages.rescoring))
    links = [link["href"] for link in page.select("nav a")]
    assert len(links) == 10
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
    return found.present("text").summary.conclusion


def test_a_recommendation_says_if_it_flags_far_more_or_leaves_a_disparity():
    headline = headline_of_new_flags(740, 650)
    assert headline.startswith("Recommended: new") and "1,390 flags against 700" in headline
    assert headline.endswith("still finds a disparity.")


def test_flags_that_more_than_double_are_not_recommended():
    headline = headline_of_new_flags(750, 660)
    assert "Recommended" not in headline and "1,410 flags against 700" in headline
