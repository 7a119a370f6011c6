"""Davidson and Ravi's tests, as a section of an audit's report."""

from typing import Any

from fairflag.descriptors import Descriptor, Frontier, SettingTest
from fairflag.report.audit.heat_map import heat_map_of
from fairflag.report.audit.scorecard import Scorecard
from fairflag.report.audit.view import AuditView
from fairflag.report.blocks import Form, Section, TextTable
from fairflag.report.descriptors import wording
from fairflag.report.descriptors.frontier_plot import frontier_plot
from fairflag.report.figures import count, percent
from fairflag.report.wording import paragraph

EMPTY_SHARE = 0.99  # A descriptor that covers this share of the unflagged says nothing.
# The paper calls this setting "disparate impact", which a reader would take for the legal test.
SETTING_TITLES = {"disparate-impact": "Four ninths of them"}


def descriptor_section(scorecard: Scorecard, form: Form) -> Section:
    """One plain answer, and then the paper's results but for those that cover everyone."""
    view = scorecard.view
    tests = view.result.descriptor_tests
    frontier = tests.frontier
    most_covered = EMPTY_SHARE * tests.unflagged
    settings = [
        each for each in tests.settings if (each.result.unflagged_covered or 0) < most_covered
    ]
    example = _simplest_beyond_chance(frontier)
    wanted = [example, *(each.result.descriptor for each in settings if _is_evidence(each))]
    released = view.result.remembered("descriptors", lambda: _release(scorecard, wanted))

    answer = [wording.frontier_conclusion(frontier), wording.frontier_sureness(frontier)]
    if example in released:
        answer.append(_coverage(view, frontier, example))
    blocks: list[Any] = [wording.definitions(view.words), paragraph(*answer)]
    if view.disclosure.shows_total:
        step = frontier_step(view)
        alpha = tests.least_alpha if (tests.least_alpha.value or 0) < most_covered else None
        beta = tests.least_beta if tests.flagged < most_covered else None
        measures = wording.measure_sentences([alpha, beta], step)
        blocks.append([*measures, *wording.rounding_note(step), *tests.notes[1:]])
        blocks.append(frontier_plot(frontier, step, settings))
    rows = [_row(view, number, each, released, form) for number, each in enumerate(settings, 1)]
    note = (
        "These settings ask for one list that picks out much of the flagged. Where there is none, "
        "a group can still be flagged far too often, so the verdict does not depend on them."
    )
    if rows:
        words = ("It asks for one that", "Result")
        blocks.append(TextTable.of("The paper's settings", rows, *words, note=note))
    title = f"Do protected values describe the {view.words.flagged}?"
    return Section(title, blocks, link="Descriptors")


def frontier_step(view: AuditView) -> int:
    """The frontier is rounded wherever two of its points might differ by a hidden group."""
    is_all_shown = all(view.disclosure.shows_group(value.group) for value in view.values)
    return 1 if is_all_shown and not view.disclosure.is_in_a_document else view.result.hide_under


def _simplest_beyond_chance(frontier: Frontier) -> Descriptor | None:
    """Of those with the fewest terms, the one that tells the two sides furthest apart."""
    beyond = [point for point in frontier.points if point.beyond_chance]
    if not beyond:
        return None
    best = min(
        beyond,
        key=lambda point: (
            len(point.descriptor),
            point.beta / frontier.flagged + point.alpha / frontier.unflagged,
        ),
    )
    return best.descriptor


def _is_evidence(setting: SettingTest) -> bool:
    chance = setting.result.chance
    return bool(setting.result.descriptor) and not (chance and wording.is_common_by_chance(chance))


def _release(scorecard: Scorecard, wanted: list[Descriptor | None]) -> set[Descriptor]:
    heat_map_of(scorecard)  # It comes first in every form, so that all hide the same.
    view = scorecard.view
    if not view.disclosure.shows_total:
        return set()
    unions = {
        descriptor: wording.covering_groups(descriptor) for descriptor in wanted if descriptor
    }
    return set(view.disclosure.release_unions(unions))


def _in_words(view: AuditView, descriptor: Descriptor) -> str:
    named = wording.without_rare_values(descriptor, view.cells, view.result.hide_under).to_dict()
    return ", or ".join(view.names.conditions({name: values}) for name, values in named.items())


def _coverage(view: AuditView, frontier: Frontier, descriptor: Descriptor) -> str:
    [point] = [point for point in frontier.points if point.descriptor == descriptor]
    own = percent(frontier.flagged - point.beta, frontier.flagged)
    others = percent(point.alpha, frontier.unflagged)
    said = (
        f"For example, “{_in_words(view, descriptor)}” covers {own} of the {view.words.flagged} "
        f"and {others} of the others."
    )
    return f"{said} These shares are raw." if view.design.stratified else said


def _row(
    view: AuditView, number: int, setting: SettingTest, released: set[Descriptor], form: Form
) -> dict[str, str]:
    row = {"Setting": f"{number}. {SETTING_TITLES.get(setting.name, setting.title)}"}
    if view.disclosure.shows_total:
        row["α"] = count(setting.alpha)
        row["β"] = count(setting.beta)
    if form != "text":
        row["It asks for one that"] = setting.explanation
    return row | {"Result": _result(view, setting, released)}


def _result(view: AuditView, setting: SettingTest, released: set[Descriptor]) -> str:
    descriptor = setting.result.descriptor
    if setting.outcome == "none exists":
        return "No list does that."
    if setting.outcome == "unknown":
        return "Not settled."
    if not descriptor or not _is_evidence(setting):
        return f"No evidence: chance gives one too, in {setting.chance_text}."
    found = f"Found. {wording.DESCRIPTOR_HIDDEN}"
    if descriptor in released:
        found = f"Found: {_in_words(view, descriptor)}."
    return f"{found} By chance: {setting.chance_text}."
