"""Davidson and Ravi's tests, as a section of an audit's page or text."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fairflag.descriptors import (
    Descriptor,
    DescriptorResult,
    DescriptorTests,
    Frontier,
    SettingTest,
)
from fairflag.descriptors.results import measures
from fairflag.report.audit.view import AuditView
from fairflag.report.descriptor_wording import frontier_summary
from fairflag.report.wording import describe_group


class DescriptorSummary(NamedTuple):
    """What is said of the frontier, and each setting with the descriptor found for it."""

    frontier: Frontier
    sentences: list[str]
    settings: list[tuple[SettingTest, str]]


def summarise_descriptors(view: AuditView, tests: DescriptorTests) -> DescriptorSummary:
    """Put the tests into words, leaving out any descriptor that would expose a small group."""
    step, rounding = view.result.min_group, []
    if any(view.disclosure.hidden.values()):
        tests = _rounded(tests, step)
        rounding = [f"To hide small groups, counts are rounded down to multiples of {step:,}."]
    texts = [measure.text for measure in (tests.least_alpha, tests.least_beta) if measure]
    settings = [
        (setting, _found(view, tests, setting.result) if setting.outcome == "found" else "")
        for setting in tests.settings
    ]
    sentences = [*frontier_summary(tests.frontier), *texts, *rounding, *tests.notes]
    return DescriptorSummary(tests.frontier, sentences, settings)


def _rounded(tests: DescriptorTests, step: int) -> DescriptorTests:
    """Round the frontier down, since two of its points can differ by just one hidden value."""

    def down(count: int) -> int:
        return count - count % step

    cells, alpha, beta = tests.cells, tests.least_alpha, tests.least_beta
    if alpha.value:
        alpha = measures.least_alpha(cells, down(alpha.value), alpha.proved)
    if beta and beta.value:
        beta = measures.least_beta(cells, down(beta.value), beta.proved)
    points = [replace(p, beta=down(p.beta), alpha=down(p.alpha)) for p in tests.frontier.points]
    if band := tests.frontier.chance:
        # The lower edge is rounded as the points are, or rounding alone would take them below it.
        lows = np.interp([down(beta) + step - 1 for beta in band.beta], band.beta, band.low)
        band = replace(band, low=tuple(down(int(low)) for low in lows))
    return replace(
        tests,
        frontier=replace(tests.frontier, points=tuple(points), chance=band),
        least_alpha=alpha,
        least_beta=beta,
    )


def _found(view: AuditView, tests: DescriptorTests, result: DescriptorResult) -> str:
    named = result.descriptor.to_dict() if result.descriptor else {}
    attributes = view.cells.attributes
    left_out = {
        attribute.name: list(set(attribute.values).difference(named[attribute.name]))
        for attribute in attributes
        if attribute.name in named
    }
    covered = (result.flagged_covered or 0) + (result.unflagged_covered or 0)
    if _adds_few(view, result) or not view.disclosure.release(left_out, covered):
        return "It is not shown, since it would reveal the flags of very few people."
    terms = [describe_group({name: values}, False, attributes) for name, values in named.items()]
    words = tests.frontier.words
    return (
        f"{', or '.join(terms)}. It covers {result.flagged_covered:,} {words.flagged} and "
        f"{result.unflagged_covered:,} {words.unflagged}."
    )


def _adds_few(view: AuditView, result: DescriptorResult) -> bool:
    """Whether it covers only a few people beyond its values of one attribute, which are public."""
    cells, terms = view.cells, result.descriptor.terms if result.descriptor else ()
    covered = cells.rows @ Descriptor(terms).covers(cells)
    for names in {term.attributes for term in terms}:
        part = Descriptor(tuple(term for term in terms if term.attributes == names))
        if 0 < covered - cells.rows @ part.covers(cells) < view.result.min_group:
            return True
    return False
