import math
from dataclasses import replace

import pages
import pytest
from pages import html_of, parsed, result_of, rows_of, visible, words

from fairflag.metrics import FairnessEstimate
from fairflag.report.comparison.page import comparison_page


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
    assert len(page.select("svg.plot")) == 2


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
    ("second", "said", "unsaid"),
    [
        ((0.9, 0.8, 1), "Fairness of 0.90 against 0.50", "may be chance"),
        ((0.7, 0.55, 1), "That gap may be chance", "No other"),
        ((0.3, 0.2, 0.4), "No other method was more even", "Most even"),
    ],
)
def test_the_headline_claims_only_what_the_ranges_show(second, said, unsaid):
    text = words(with_fairness((0.5, 0.4, 0.6), second))
    assert said in text
    assert unsaid not in text


@pytest.mark.parametrize("methods", [1, 2])
def test_methods_with_nothing_to_measure_still_make_a_page(methods):
    comparison = with_fairness(*[(math.nan,) * 3] * methods, audit=None, accuracy=None)
    for text in (words(comparison), visible(comparison_page(comparison))):
        assert "It flagged nobody, or everybody" in text
        assert "nan" not in text.split()


def test_a_notebook_gets_the_tables():
    assert "How evenly each flags" in visible(result_of(pages.comparison)._repr_html_(), ".report")


def test_one_method_is_compared_with_nothing():
    comparison = with_fairness((0.5, 0.4, 0.6))
    for text in (words(comparison), visible(comparison_page(comparison))):
        assert "How evenly each flags" in text
        assert "Who gains or loses" not in text
        assert "What each changes" not in text
