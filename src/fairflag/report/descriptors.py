"""The descriptor tests as text, for a terminal and for `str`."""

from collections.abc import Iterator
from dataclasses import replace

from fairflag.arguments import MIN_GROUP
from fairflag.descriptors.results.base import Result
from fairflag.descriptors.results.battery import DescriptorTests
from fairflag.descriptors.results.descriptor import DescriptorResult
from fairflag.descriptors.results.frontier import Frontier, FrontierPoint
from fairflag.descriptors.terms import Descriptor
from fairflag.report.blocks import Line, Section, Table
from fairflag.report.console import Block, read_back, render
from fairflag.report.descriptor_wording import (
    WITHHELD,
    clauses,
    design_notes,
    frontier_sentences,
    without_rare_values,
)
from fairflag.report.figures import percent
from fairflag.report.privacy import Disclosure
from fairflag.report.wording import capitalised, flag_count
from fairflag.text import counted, listed

_POINTS_SHOWN = 10
_MOST_CLAUSES, _MOST_VALUES = 20, 20


def as_text(result: Result) -> str:
    return render(blocks(result))


def blocks(result: Result, min_group: int = MIN_GROUP) -> Iterator[Block]:
    """The input as it was read, the answer, and what to keep in mind."""
    yield from opening(result)
    if isinstance(result, DescriptorResult):
        yield from answer(result, min_group)
    elif isinstance(result, Frontier):
        yield from _frontier(result, result, min_group)
    elif isinstance(result, DescriptorTests):
        yield from _frontier(result.frontier, result, min_group)
        yield from _settings(result)
    yield from cautions(result)


def opening(result: Result) -> Iterator[Block]:
    return read_back(flag_count(result.cells), result.cells.reading)


def cautions(result: Result) -> Iterator[Block]:
    notes = (
        result.notes if isinstance(result, DescriptorTests) else design_notes(result.cells.design)
    )
    yield Section("Keep in mind", [notes])


def answer(result: DescriptorResult, min_group: int) -> Iterator[Block]:
    """What was asked, and what was found."""
    words = result.words
    covers = f"all but {result.beta:,}" if result.beta else "all"
    others = f"at most {result.alpha:,}" if result.alpha else "none of the"
    yield ""
    yield (
        f"Wanted: an OR of protected values that covers {covers} of the {words.flagged} and "
        f"{others} {words.unflagged} (α = {result.alpha:,}, β = {result.beta:,})."
    )
    yield [*(f"Excluded as harmless: {_briefly(each)}." for each in result.excluded), *result.notes]
    yield from outcome(result, min_group)


def outcome(result: DescriptorResult, min_group: int) -> Iterator[Block]:
    yield from ("", Line(_headline(result), "bold"))
    if result.descriptor and not _released(result, [result.descriptor], min_group):
        yield f"{WITHHELD} The JSON has it, and --min-group 1 shows it."
    elif result.descriptor:
        named = without_rare_values(result.descriptor, result.cells, min_group)
        phrases = clauses(named, _MOST_VALUES)
        for at, clause in enumerate(phrases[:_MOST_CLAUSES]):
            yield Line(clause, bullet="  or " if at else "     ")
        if phrases[_MOST_CLAUSES:]:
            yield Line(f"{len(phrases) - _MOST_CLAUSES:,} more, which the JSON lists", "", "  or ")
        yield from ("", _coverage(result))
    if result.chance:
        yield f"With the flags shuffled, a descriptor was found in {result.chance}."
        possible = result.chance.found + result.chance.unknown
        if result.descriptor and 20 * result.chance.found > result.chance.shuffles:
            yield "So at this setting, finding one is no evidence against the flags by itself."
        elif result.descriptor and 20 * possible > result.chance.shuffles:
            yield "Too many were not settled to say whether chance gives one too."


def _released(result: Result, descriptors: list[Descriptor], min_group: int) -> list[Descriptor]:
    cells = result.cells
    covers = {descriptor: descriptor.covers(cells) for descriptor in descriptors}
    shown = Disclosure(cells.rows, cells.flagged, min_group).release(covers, essential=descriptors)
    return [descriptor for descriptor in descriptors if descriptor in shown or not descriptor]


def _headline(result: DescriptorResult) -> str:
    if result.status == "infeasible" and result.excluded:
        return "No other such descriptor exists, but for any that add terms to an excluded one."
    if result.status == "infeasible":
        return "No such descriptor exists."
    if result.size is None:
        return "Unknown: the search stopped at its work budget, and one may exist. Raise --budget."
    if result.size == 0:
        return "Found: the empty descriptor, since this β lets it miss everyone."
    found = f"Found: a descriptor of {counted(result.size, 'term')}"
    if result.objective == "any":
        return f"{found}."
    best, side = ("fewest", "fewer") if result.objective == "min" else ("most", "more")
    if result.status == "optimal":
        return f"{found}, the {best} possible."
    return (
        f"{found}. The search stopped at its work budget, and there may be one with up to "
        f"{result.gap:,} {side}."
    )


def _coverage(result: DescriptorResult) -> str:
    words = result.words
    text = (
        f"It covers {result.flagged_covered:,} of the {result.flagged:,} {words.flagged} "
        f"(f = {percent(result.f_cover or 0)}) and {result.unflagged_covered:,} of the "
        f"{result.unflagged:,} {words.unflagged} (g = {percent(result.g_anti_cover or 0)})."
    )
    if result.rate_covered is None or result.rate_overall is None:
        return text
    return (
        f"{text} {capitalised(words.flagged)} are {percent(result.rate_covered)} of those it "
        f"covers, and {percent(result.rate_overall)} overall."
    )


def _frontier(
    frontier: Frontier, measured: Frontier | DescriptorTests, min_group: int
) -> Iterator[Block]:
    words = frontier.words
    yield from ("", Line("The descriptor frontier", "bold"))
    yield (
        f"A descriptor is an OR of protected values. For each number of {words.flagged} that it "
        f"may miss (β), the frontier is the fewest {words.unflagged} that it must cover (α)."
    )
    yield frontier_sentences(frontier, [measured.least_alpha, measured.least_beta], min_group)
    points, band, rows = _spread(frontier), frontier.chance, []
    released = _released(frontier, [point.descriptor for point in points], min_group)
    for point in (point for point in points if point.descriptor in released):
        row = {"β": f"{point.beta:,}", "α": f"{point.alpha:,}"}
        if band:
            row["Shuffled α"] = f"{band.median_at(point.beta):,}"
            row["Clearly lower"] = "yes" if point.beyond_chance else "no"
        named = without_rare_values(point.descriptor, frontier.cells, min_group)
        rows.append(row | {"Descriptor": _briefly(named)})
    note = "Shuffled α is the shuffles' median, with their steps smoothed. " if band else ""
    if len(rows) < (total := len(frontier.points)):
        note += f"The JSON lists all {total:,} points, and their descriptors in full."
    table = Table.of("", rows, note=note)
    yield from ("", replace(table, words=(3, 4) if band else (2,)) if rows else note)


def _spread(frontier: Frontier) -> list[FrontierPoint]:
    """A few points, evenly spread over β."""
    if len(frontier.points) <= _POINTS_SHOWN + 2:
        return list(frontier.points)
    steps = (frontier.flagged * step // _POINTS_SHOWN for step in range(_POINTS_SHOWN))
    points = [frontier.points[0], *map(frontier.point_at, steps)]
    points += [point for point in frontier.points if point.beyond_chance][-1:]
    return sorted({point for point in points if point}, key=lambda point: point.beta)


def _briefly(descriptor: Descriptor) -> str:
    if len(descriptor) <= 4:
        return str(descriptor)
    names = dict.fromkeys(name for term in descriptor.terms for name in term.attributes)
    return f"{len(descriptor):,} terms of {listed(names, most=3)}"


def _settings(tests: DescriptorTests) -> Iterator[Block]:
    rows = [
        [test.name, f"{test.alpha:,}", f"{test.beta:,}", test.outcome, test.chance_text]
        for test in tests.settings
    ]
    header = ["Preset", "α", "β", "Descriptor", "Found by chance in"]
    if rows:
        yield from ("", Table("Davidson and Ravi's settings", header, rows, words=(0, 3, 4)))
