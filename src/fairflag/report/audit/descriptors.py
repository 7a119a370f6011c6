"""Davidson and Ravi's tests, as a section of an audit's page or text."""

from typing import NamedTuple

from fairflag.descriptors import DescriptorResult, DescriptorTests, Frontier, SettingTest
from fairflag.report import descriptor_wording as wording
from fairflag.report.audit.view import AuditView
from fairflag.report.wording import describe_group


class DescriptorSummary(NamedTuple):
    """What is said of the frontier, and each setting with the descriptor found for it."""

    frontier: Frontier
    sentences: list[str]
    settings: list[tuple[SettingTest, str]]


def summarise_descriptors(view: AuditView, tests: DescriptorTests) -> DescriptorSummary:
    """Put the tests into words, leaving out any descriptor that would expose a small group."""
    least, found = view.result.min_group, [setting.result for setting in tests.settings]
    covers = {
        at: each.descriptor.covers(view.cells) for at, each in enumerate(found) if each.descriptor
    }
    shown = view.disclosure.release(covers, list(covers))
    settings = [
        (
            setting,
            _found(view, setting.result) if at in shown else wording.WITHHELD * (at in covers),
        )
        for at, setting in enumerate(tests.settings)
    ]
    sentences = [*wording.frontier_sentences(tests.frontier, tests, least), *tests.notes]
    return DescriptorSummary(wording.rounded(tests.frontier, least)[0], sentences, settings)


def _found(view: AuditView, result: DescriptorResult) -> str:
    assert result.descriptor
    named = wording.without_rare_values(result.descriptor, view.cells, view.result.min_group)
    terms = [
        describe_group(
            {name: values}, False, () if wording.RARE in values else view.cells.attributes
        )
        for name, values in named.to_dict().items()
    ]
    return (
        f"{', or '.join(terms)}. It covers {result.flagged_covered:,} {result.words.flagged} and "
        f"{result.unflagged_covered:,} {result.words.unflagged}."
    )
