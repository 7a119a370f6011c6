"""Sentences about descriptors, for the terminal, the audit's page and JSON."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from fairflag.cells import Cells
from fairflag.descriptors import Descriptor, Frontier, Measure
from fairflag.designs.design import Design
from fairflag.report.figures import p_value, percent, ratio
from fairflag.report.vocabulary import words_for
from fairflag.report.wording import describe_group
from fairflag.text import counted

RARE = "(rare)"
WITHHELD = "It is not shown, since it would reveal the flags of very few people."


def clauses(descriptor: Descriptor, most: int | None = None) -> list[str]:
    """One phrase for each attribute, naming at `most` so many values, and each crossed term."""
    single: dict[str, list[str | None]] = {}
    crossed = []
    for names, values in descriptor.terms:
        if len(names) == 1:
            single.setdefault(names[0], []).append(values[0])
        else:
            group = {name: [value] for name, value in zip(names, values, strict=True)}
            crossed.append(f"({describe_group(group)})")
    return [describe_group({name: single[name]}, most=most) for name in single] + crossed


def without_rare_values(descriptor: Descriptor, cells: Cells, min_group: int) -> Descriptor:
    """The descriptor to print. To name a small group in it would tell of that group's flags."""
    terms = (
        term
        if cells.rows[covered].sum() >= min_group
        else term._replace(values=(RARE,) * len(term.values))
        for term, covered in zip(descriptor.terms, descriptor.term_covers(cells), strict=True)
    )
    return Descriptor(tuple(dict.fromkeys(terms)))


def rounded(frontier: Frontier, min_group: int) -> tuple[Frontier, list[str]]:
    """Round the points down if two can differ by just one small value, and say so."""
    cells = frontier.cells
    if all(np.bincount(codes, cells.rows).min() >= min_group for codes in cells.codes.T):
        return frontier, []

    def down(count: int) -> int:
        return count - count % min_group

    points = tuple(replace(p, beta=down(p.beta), alpha=down(p.alpha)) for p in frontier.points)
    if band := frontier.chance:
        # The lower edge is rounded as the points are, or rounding alone would take them below it.
        lows = np.interp([down(beta) + min_group - 1 for beta in band.beta], band.beta, band.low)
        band = replace(band, low=tuple(down(int(low)) for low in lows))
    note = f"To hide small groups, these counts are rounded down to multiples of {min_group:,}."
    return replace(frontier, points=points, chance=band), [note]


def frontier_sentences(
    frontier: Frontier, measures: Iterable[Measure | None], min_group: int
) -> list[str]:
    """The summary and the paper's two measures, rounded as the frontier is."""
    frontier, rounding = rounded(frontier, min_group)
    step = min_group if rounding else 1
    texts = [replace(m, value=m.value and m.value - m.value % step).text for m in measures if m]
    return [_extent(frontier), _beside_chance(frontier), *texts, *rounding]


def measure_sentence(measure: Measure) -> str:
    cells, value = measure.cells, measure.value
    words, flagged = words_for(cells), int(cells.flagged.sum())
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


def _extent(frontier: Frontier) -> str:
    points = counted(len(frontier.points), "point")
    if frontier.complete:
        return f"The frontier has {points}, and no descriptor does better."
    return f"The search stopped at its limits. It found {points}, and better ones may exist."


def _beside_chance(frontier: Frontier) -> str:
    if frontier.chance is None:
        return "It was not compared with shuffled flags, which give descriptors too."
    evidence = f"{frontier.chance.shuffles} shuffles, p = {p_value(frontier.chance.p_value, 0.95)}"
    if not (beyond := [point.beta for point in frontier.points if point.beyond_chance]):
        return (
            f"Nowhere does it fall clearly below what shuffled flags give ({evidence}). That "
            "does not rule out a disparity, least of all in a small group."
        )
    where = f"from {beyond[0]:,} to {beyond[-1]:,}" if beyond[1:] else f"{beyond[0]:,}"
    return (
        f"At {counted(len(beyond), 'point')}, with β {where}, it falls below what shuffled "
        f"flags give ({evidence}). So the protected values tell the {frontier.words.flagged} "
        "apart by more than chance. That does not establish the cause."
    )


def design_notes(design: Design) -> list[str]:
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
    if design.by_unit:
        notes.append("Each person counts once, as flagged if any of their rows is.")
    return notes
