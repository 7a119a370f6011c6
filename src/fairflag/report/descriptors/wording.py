"""Sentences about descriptors, for text, pages and JSON."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from fairflag.cells import Cells
from fairflag.descriptors import Descriptor, Frontier, Measure
from fairflag.descriptors.results.descriptor import ChanceCount
from fairflag.designs.design import Design
from fairflag.report.figures import p_value, percent, ratio
from fairflag.report.privacy.groups import GroupKey, group_key
from fairflag.report.vocabulary import Words, words_for
from fairflag.report.wording import RARE, ValuesByName, describe_group, text_of
from fairflag.text import counted

PAPER = "Davidson and Ravi, “A Framework for Determining the Fairness of Outlier Detection”"
DESCRIPTOR_HIDDEN = "It is not shown, since it would reveal the flags of very few people."
# The comparison with shuffled flags is made at this level, whatever an audit's confidence.
CHANCE_LEVEL = 0.05


def definitions(words: Words) -> list[str]:
    """Whose test this is, and what its terms mean."""
    return [
        f"The test is from {PAPER}.",
        "A descriptor is a list of protected values joined by “or”. It covers everyone who has any "
        "of them, and each is one of its terms.",
        f"β (beta) is the number of {words.flagged} that it leaves out, and α (alpha) the number "
        f"of {words.unflagged} that it covers too. A good descriptor keeps both low.",
    ]


def clauses(descriptor: Descriptor, most: int | None = None) -> list[str]:
    """One phrase for each attribute, naming at `most` so many values, and each crossed term."""
    phrases = []
    for group in _groups(descriptor):
        phrase = describe_group(group, most=most)
        phrases.append(phrase if len(group) == 1 else f"({phrase})")
    return phrases


def without_rare_values(descriptor: Descriptor, cells: Cells, hide_under: int) -> Descriptor:
    """The descriptor to print. To name a small group in it would tell of that group's flags."""
    terms = []
    for term, covered in zip(descriptor.terms, descriptor.term_covers(cells), strict=True):
        is_rare = cells.rows[covered].sum() < hide_under
        terms.append(term._replace(values=(RARE,) * len(term.values)) if is_rare else term)
    return Descriptor(tuple(dict.fromkeys(terms)))


def covering_groups(descriptor: Descriptor) -> list[GroupKey]:
    """Groups that together hold the people whom a descriptor covers."""
    return [group_key(group) for group in _groups(descriptor)]


def _groups(descriptor: Descriptor) -> list[ValuesByName]:
    """One group for each attribute's single terms, and then one for each crossed term."""
    single: dict[str, list[str | None]] = {}
    crossed: list[ValuesByName] = []
    for names, values in descriptor.terms:
        if len(names) == 1:
            single.setdefault(names[0], []).append(values[0])
        else:
            crossed.append({name: [value] for name, value in zip(names, values, strict=True)})
    return [*({name: values} for name, values in single.items()), *crossed]


def is_common_by_chance(chance: ChanceCount) -> bool:
    """Shuffled flags give a descriptor too often for one to be evidence."""
    return chance.found > CHANCE_LEVEL * chance.shuffles


def rounding_step(cells: Cells, hide_under: int) -> int:
    """What a frontier is rounded down to: 1, unless two points can differ by one small value."""
    smallest_value = min(np.bincount(codes, cells.rows).min() for codes in cells.codes.T)
    return hide_under if smallest_value < hide_under else 1


def rounded_down(frontier: Frontier, step: int) -> Frontier:
    """The frontier with its counts as multiples of `step`."""
    if step == 1:
        return frontier

    def down(count: int) -> int:
        return count - count % step

    points = (
        replace(each, beta=down(each.beta), alpha=down(each.alpha)) for each in frontier.points
    )
    band = frontier.chance
    if band:
        # The lower edge is rounded as the points are, or rounding alone would take them below it.
        lows = np.interp([down(beta) + step - 1 for beta in band.beta], band.beta, band.low)
        band = replace(band, low=tuple(down(int(low)) for low in lows))
    return replace(frontier, points=tuple(points), chance=band)


def rounding_note(step: int) -> list[str]:
    note = f"To hide small groups, these counts are rounded down to multiples of {step:,}."
    return [note] if step > 1 else []


def measure_sentences(measures: Iterable[Measure | None], step: int) -> list[str]:
    """The paper's two measures, rounded as the frontier is."""
    rounded = (
        replace(each, value=each.value - each.value % step) if each.value else each
        for each in filter(None, measures)
    )
    return [measure_sentence(each) for each in rounded]


def measure_sentence(measure: Measure) -> str:
    cells = measure.cells
    value = measure.value
    words = words_for(cells)
    flagged = int(cells.flagged.sum())
    if value is None:
        return f"No descriptor covers all the {words.flagged}, since some have no 1 in any column."
    subject = "A descriptor" if measure.proved else "The best descriptor found"
    if measure.kind == "beta":
        return (
            f"{subject} that covers at most {flagged:,} {words.unflagged} "
            f"{'must miss' if measure.proved else 'misses'} {value:,} of the {flagged:,} "
            f"{words.flagged} ({percent(value, flagged)})."
        )
    times = "" if measure.share is None else f": {ratio(measure.share)} times as many"
    return (
        f"{subject} that covers all {flagged:,} {words.flagged} "
        f"{'must cover' if measure.proved else 'covers'} {value:,} of the "
        f"{cells.rows.sum() - flagged:,} {words.unflagged} too{times}."
    )


def frontier_extent(frontier: Frontier) -> str:
    points = counted(len(frontier.points), "point")
    if frontier.complete:
        return f"The frontier has {points}, and no descriptor does better."
    return f"The search stopped at its limits. It found {points}, and better ones may exist."


def frontier_conclusion(frontier: Frontier) -> str:
    """Whether protected values tell the flagged apart."""
    flagged = frontier.words.flagged
    if frontier.chance is None:
        return (
            f"It is not known whether protected values pick out the {flagged} better than chance."
        )
    if any(point.beyond_chance for point in frontier.points):
        return f"Protected values pick out the {flagged} better than chance would."
    return f"Protected values pick out the {flagged} no better than chance would."


def frontier_sureness(frontier: Frontier) -> str:
    chance = frontier.chance
    if chance is None:
        return "It was not compared with shuffled flags, which give descriptors too."
    evidence = f"{chance.shuffles} shuffles, p = {p_value(chance.p_value, 1 - CHANCE_LEVEL)}"
    beyond = sum(bool(point.beyond_chance) for point in frontier.points)
    if not beyond:
        return (
            f"No descriptor does clearly better than shuffled flags allow ({evidence}). That does "
            "not rule out a disparity, least of all in a small group."
        )
    return (
        f"{counted(beyond, 'descriptor does', 'descriptors do')} clearly better than shuffled "
        f"flags allow ({evidence}). That does not establish the cause."
    )


def cautions_on_descriptors(design: Design) -> list[str]:
    """What a reader must know to weigh any descriptor, or the lack of one, under this design."""
    notes = [
        "Where no descriptor exists, a group may still be flagged far too often, and where β is "
        "large, flags that fall at random have descriptors too. The audit's verdict tests for a "
        "disparity."
    ]
    if design.stratified:
        notes.append(
            "Descriptors count people across all strata, so one may only reflect the controls. "
            "The shuffles keep each stratum's flags, so the comparison with chance allows for that."
        )
    if not design.has_rates:
        notes.append(
            "α counts people in the sample of everyone. No flag rate can be estimated from it, "
            "and the paper's settings do not apply."
        )
    if design.cluster:
        notes.append(
            f"The shuffles take rows that share {text_of(design.cluster)} to be independent, so "
            "chance gives descriptors more often than they show."
        )
    if design.by_unit:
        notes.append("Each person counts once, as flagged if any of their rows is.")
    return notes
