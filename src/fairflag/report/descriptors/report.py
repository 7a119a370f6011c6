"""The report of a descriptor, a frontier, or all of the paper's tests."""

from collections.abc import Iterator, Sequence

from fairflag.descriptors.results.base import Result
from fairflag.descriptors.results.battery import DescriptorTests
from fairflag.descriptors.results.descriptor import DescriptorResult
from fairflag.descriptors.results.frontier import Frontier, FrontierPoint
from fairflag.descriptors.terms import Descriptor
from fairflag.errors import mention
from fairflag.report.blocks import Fact, Form, Line, Report, Section, Statement, Summary, TextTable
from fairflag.report.console import Block, read_back
from fairflag.report.descriptors import wording
from fairflag.report.descriptors.frontier_plot import frontier_plot
from fairflag.report.figures import count, percent
from fairflag.report.privacy.groups import EVERYONE, GroupDisclosure, wider_rule_of
from fairflag.report.privacy.notes import without_totals
from fairflag.report.vocabulary import flag_count
from fairflag.report.wording import capitalised, paragraph
from fairflag.text import counted, listed

POINTS_LISTED = 10
MOST_CLAUSES = 20
MOST_IN_A_CLAUSE = 20
MOST_TERMS_IN_BRIEF = 4
TO_THE_AUDIT = "Read the audit's verdict, which tests each group for a disparity."


def descriptor_report(result: Result, form: Form) -> Report:
    """The input as it was read, the answer, and what to keep in mind."""
    cells = result.cells
    verb = "descriptor" if isinstance(result, DescriptorResult) else "frontier"
    settings = {**cells.reading.settings, **result.options}
    opening = _opening(result)
    report = Report(verb, opening, cells.reading, settings)
    if not descriptor_disclosure(result).shows_total:
        report.reading = without_totals(cells.reading, descriptor_disclosure(result))
        return _hidden(report)

    if isinstance(result, DescriptorResult):
        _add_descriptor(report, result, form)
    elif isinstance(result, Frontier):
        _add_frontier(report, result, result, form)
    elif isinstance(result, DescriptorTests):
        _add_frontier(report, result.frontier, result, form)
        report.sections += _settings(result)
    notes = (
        result.notes
        if isinstance(result, DescriptorTests)
        else wording.cautions_on_descriptors(cells.design)
    )
    report.cautions += [*notes, *wording.definitions(result.words)]
    if form != "text":
        report.scope.append((capitalised(result.words.people), opening))
    return report


def _opening(result: Result) -> str:
    return flag_count(result.cells, result.flagged + result.unflagged, result.flagged)


def descriptor_disclosure(result: Result) -> GroupDisclosure:
    """Every figure here rests on the number flagged, so that is released first."""
    return result.remembered(
        "disclosure",
        lambda: GroupDisclosure(result.cells, result.hide_under, [EVERYONE], wider_rule_of(result)),
    )


def _released(result: Result, descriptors: Sequence[Descriptor]) -> set[Descriptor]:
    """Those that may be shown. The empty descriptor tells of nobody."""

    def release() -> set[Descriptor]:
        unions = {each: wording.covering_groups(each) for each in descriptors if each}
        return {Descriptor(()), *descriptor_disclosure(result).release_unions(unions)}

    return result.remembered("descriptors", release)


def _hidden(report: Report) -> Report:
    report.opening = "The number flagged is hidden, to protect a small group."
    report.summary = Summary(
        title="Not shown",
        conclusion="The result is hidden, since it would reveal the flags of very few people.",
        sureness="",
        next_step="Run the test on more people.",
    )
    report.hints.append(f"The JSON has it, and {mention('hide_under', 1)} shows it.")
    return report


def _add_descriptor(report: Report, result: DescriptorResult, form: Form) -> None:
    descriptor = result.descriptor
    statements = [Statement("What was asked for", _wanted(result))]
    figures: list[Fact] = [] if descriptor else [*statements]
    if descriptor and descriptor not in _released(result, [descriptor]):
        statements.append(Statement("The descriptor", wording.DESCRIPTOR_HIDDEN))
        report.hints.append(
            f"The JSON has the descriptor, and {mention('hide_under', 1)} shows it."
        )
    elif descriptor:
        named = wording.without_rare_values(descriptor, result.cells, result.hide_under)
        statements.append(Statement("What it covers", _coverage(result)))
        figures.append((capitalised(_briefly(named)), _coverage(result)))
        lines = list(_term_lines(named))
        listing = lines if form == "text" else [[line.text for line in lines]]
        lead = "It covers everyone who meets any of these conditions."
        report.sections.append(Section("The descriptor", listing, lead, "The descriptor"))
    if result.size is None and result.status != "infeasible":
        report.hints.append(f"Raise {mention('budget')} to search further.")
    report.cautions += _exclusions(result)
    report.summary = Summary(
        title={
            "found": "Descriptor found",
            "none exists": "No descriptor",
            "unknown": "Not settled",
        }[result.outcome],
        conclusion=_headline(result),
        statements=statements,
        sureness=_by_chance(result),
        next_step=(
            "Have someone who knows the system judge whether this description is harmless."
            if descriptor
            else f"This is not a pass. {TO_THE_AUDIT}"
        ),
        figures=figures,
    )


def review_blocks(result: DescriptorResult, is_first: bool) -> Iterator[Block]:
    """One step of a review. Nothing is hidden, since a descriptor must be seen to be judged."""
    if is_first:  # Later steps ask for the same, and their exclusions have just been made.
        yield from read_back(_opening(result), result.reading)
        yield ""
        yield f"Wanted: {_wanted(result)}"
        yield _exclusions(result)
    yield ""
    yield Line(_headline(result), "bold")
    if result.descriptor:
        yield from _term_lines(result.descriptor)
        yield ""
        yield _coverage(result)
    yield _by_chance(result)


def review_cautions(result: DescriptorResult) -> Section:
    notes = [
        *wording.cautions_on_descriptors(result.cells.design),
        *wording.definitions(result.words),
    ]
    return Section("Keep in mind", [notes])


def _term_lines(descriptor: Descriptor) -> Iterator[Line]:
    phrases = wording.clauses(descriptor, MOST_IN_A_CLAUSE)
    more = len(phrases) - MOST_CLAUSES
    if more > 0:
        phrases[MOST_CLAUSES:] = [f"{more:,} more, which the JSON lists"]
    for place, phrase in enumerate(phrases):
        yield Line(phrase, bullet="  or " if place else "     ")


def _wanted(result: DescriptorResult) -> str:
    words = result.words
    covers = f"all but {result.beta:,}" if result.beta else "all"
    others = f"at most {result.alpha:,}" if result.alpha else "none of the"
    return (
        f"A list of protected values, joined by “or”, that covers {covers} of the {words.flagged} "
        f"and {others} {words.unflagged} (α = {result.alpha:,}, β = {result.beta:,})."
    )


def _exclusions(result: DescriptorResult) -> list[str]:
    return [
        *(f"Excluded as harmless: {_briefly(each)}." for each in result.excluded),
        *result.notes,
    ]


def _headline(result: DescriptorResult) -> str:
    if result.status == "infeasible" and result.excluded:
        return "No other such descriptor exists, but for any that add terms to an excluded one."
    if result.status == "infeasible":
        return "No such descriptor exists."
    if result.size is None:
        return "Unknown: the search stopped at its work budget, and one may exist."
    if result.size == 0:
        return "Found: the empty descriptor, since this β lets it miss everyone."
    found = f"Found: a descriptor of {counted(result.size, 'term')}"
    if result.objective == "any":
        return f"{found}."
    wants_fewest = result.objective == "min"
    if result.status == "optimal":
        return f"{found}, the {'fewest' if wants_fewest else 'most'} possible."
    return (
        f"{found}. The search stopped at its work budget, and there may be one with up to "
        f"{result.gap:,} {'fewer' if wants_fewest else 'more'}."
    )


def _by_chance(result: DescriptorResult) -> str:
    chance = result.chance
    if chance is None:
        return "It was not compared with shuffled flags, which can give descriptors too."
    said = f"With the flags shuffled, a descriptor was found in {chance}."
    if result.descriptor and wording.is_common_by_chance(chance):
        return f"{said} So at this setting, finding one is no evidence against the flags by itself."
    if result.descriptor and chance.found + chance.unknown > wording.CHANCE_LEVEL * chance.shuffles:
        return f"{said} Too many were not settled to say whether chance gives one too."
    return said


def _coverage(result: DescriptorResult) -> str:
    words = result.words
    text = (
        f"It covers {result.flagged_covered:,} of the {result.flagged:,} {words.flagged} "
        f"({percent(result.f_cover or 0)}) and {result.unflagged_covered:,} of the "
        f"{result.unflagged:,} {words.unflagged} ({percent(result.g_anti_cover or 0)})."
    )
    if result.rate_covered is None or result.rate_overall is None:
        return text
    return (
        f"{text} {capitalised(words.flagged)} are {percent(result.rate_covered)} of those it "
        f"covers, and {percent(result.rate_overall)} overall."
    )


def _add_frontier(
    report: Report, frontier: Frontier, owner: Frontier | DescriptorTests, form: Form
) -> None:
    """The `owner` is the result that is shown, which has the paper's two measures."""
    step = wording.rounding_step(frontier.cells, owner.hide_under)
    if wider_rule_of(owner):  # Two points may differ by a group that another part hides.
        step = owner.hide_under
    measures = wording.measure_sentences([owner.least_alpha, owner.least_beta], step)
    subjects = ["To cover them all", "To cover as few others"]
    is_better = any(point.beyond_chance for point in frontier.points)
    statements = [
        *_sharpest(frontier, owner),
        *(Statement(*each) for each in zip(subjects, measures, strict=False)),
    ]
    report.summary = Summary(
        title="Descriptors beat chance" if is_better else "The descriptor frontier",
        conclusion=wording.frontier_conclusion(frontier),
        statements=statements,
        sureness=wording.frontier_sureness(frontier),
        next_step=paragraph(
            "Have someone who knows the system judge the descriptors that beat chance."
            if is_better
            else "",
            TO_THE_AUDIT,
        ),
        figures=statements[:2],
    )
    words = frontier.words
    meaning = (
        f"For each number of {words.flagged} that a descriptor may miss (β), the frontier is the "
        f"fewest {words.unflagged} that it must cover (α)."
    )
    settings = owner.settings if isinstance(owner, DescriptorTests) else ()
    blocks = [
        [meaning, wording.frontier_extent(frontier), *wording.rounding_note(step)],
        frontier_plot(frontier, step, settings) if form in ("page", "notebook") else "",
        _points_table(frontier, owner),
    ]
    report.sections.append(Section("The best descriptors", blocks, link="Frontier"))


def _sharpest(frontier: Frontier, owner: Result) -> list[Statement]:
    """The narrowest of the listed descriptors that beat chance, if it may be shown."""
    points = _spread(frontier)
    released = _released(owner, [point.descriptor for point in points])
    beyond = [point for point in points if point.beyond_chance and point.descriptor in released]
    if not beyond:
        return []
    point = beyond[-1]
    named = wording.without_rare_values(point.descriptor, frontier.cells, owner.hide_under)
    words = frontier.words
    unflagged = int(frontier.cells.rows.sum()) - frontier.flagged
    covered = (
        f"That covers {percent(frontier.flagged - point.beta, frontier.flagged)} of the "
        f"{words.flagged}, and {percent(point.alpha, unflagged)} of the {words.unflagged}."
    )
    return [Statement("The narrowest that beats chance", f"It is “{_briefly(named)}”. {covered}")]


def _points_table(frontier: Frontier, owner: Result) -> TextTable | str:
    points = _spread(frontier)
    released = _released(owner, [point.descriptor for point in points])
    band = frontier.chance
    rows = []
    for point in points:
        if point.descriptor not in released:
            continue
        row = {"β": count(point.beta), "α": count(point.alpha)}
        if band:
            row["Shuffled α"] = count(band.median_at(point.beta))
            row["Clearly lower"] = "yes" if point.beyond_chance else "no"
        named = wording.without_rare_values(point.descriptor, frontier.cells, owner.hide_under)
        rows.append(row | {"Descriptor": _briefly(named)})
    total = len(frontier.points)
    note = paragraph(
        "Shuffled α is the shuffles' median, with their steps smoothed." if band and rows else "",
        f"The JSON lists all {total:,} points, and their descriptors in full."
        if len(rows) < total
        else "",
    )
    return TextTable.of("", rows, "Clearly lower", "Descriptor", note=note) if rows else note


def _spread(frontier: Frontier) -> list[FrontierPoint]:
    """A few points, evenly spread over β, with the first and the last that beats chance."""
    if len(frontier.points) <= POINTS_LISTED + 2:
        return list(frontier.points)
    betas = (frontier.flagged * step // POINTS_LISTED for step in range(POINTS_LISTED))
    beyond = [point for point in frontier.points if point.beyond_chance]
    points = {frontier.points[0], *filter(None, map(frontier.point_at, betas)), *beyond[-1:]}
    return sorted(points, key=lambda point: point.beta)


def _briefly(descriptor: Descriptor) -> str:
    if len(descriptor) <= MOST_TERMS_IN_BRIEF:
        return str(descriptor)
    names = dict.fromkeys(name for term in descriptor.terms for name in term.attributes)
    return f"{len(descriptor):,} terms of {listed(names, most=3)}"


def _settings(tests: DescriptorTests) -> list[Section]:
    rows = [
        {
            "Preset": f"{number}. {test.name}",
            "α": count(test.alpha),
            "β": count(test.beta),
            "Descriptor": test.outcome,
            "Found by chance in": test.chance_text,
        }
        for number, test in enumerate(tests.settings, 1)
    ]
    note = "A preset only fixes α and β. Whatever its name, none of them compares rates."
    table = TextTable.of("", rows, "Descriptor", "Found by chance in", note=note)
    return [Section("The paper's settings", [table], link="Settings")] if rows else []
