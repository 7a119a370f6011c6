"""A study's first page: what all its parts found, and then each in brief."""

from collections.abc import Sequence
from dataclasses import replace

from fairflag.report.blocks import VERDICT_TITLES, Report, Statement, Summary, Tone
from fairflag.report.wording import origin_of_limit, paragraph, text_of
from fairflag.settings.plans import numbered_parts
from fairflag.text import listed

# The others explain a gap, describe it or try to mend it. They can show a disparity, but no pass.
JUDGING_VERBS = ("audit", "audit-score", "trend")
FIGURES_ON_PAGE_ONE = 15  # Shared among the parts. Any more would need type that is too small.
# Each then has two figures at least: the one that was asked for, and the one behind its verdict.
MOST_PARTS_IN_FULL = 7
MOST_FIGURES_OF_A_PART = 3
MOST_PARTS_TITLED = 2
MOST_PARTS_NUMBERED = 12


def study_summary(parts: Sequence[Report]) -> Summary:
    """The gravest verdict leads, and its first part says what to do next."""
    numbers = {tone: _numbers_with(tone, parts) for tone in VERDICT_TITLES}
    gravest = next((tone for tone in VERDICT_TITLES if numbers[tone]), None)
    if gravest is None:
        first = parts[0].summary
        return Summary(
            title="Summary",
            conclusion=f"In part 1: {first.conclusion}",
            sureness=paragraph("No part tests the gaps against a limit.", _sureness(parts)),
            next_step=f"For part 1: {first.next_step}",
        )

    leader = numbers[gravest][0]
    next_step = parts[leader - 1].summary.next_step
    alike = [n for n in numbers[gravest] if parts[n - 1].summary.next_step == next_step]
    is_a_partial_pass = gravest == "within_tolerance" and len(numbers[gravest]) < len(parts)
    return Summary(
        title="Summary" if is_a_partial_pass else VERDICT_TITLES[gravest],
        conclusion=_conclusion(numbers, parts),
        statements=_leading_gap(leader, parts) if gravest == "disparity" else [],
        sureness=_sureness(parts),
        next_step=f"For {_numbered(alike)}: {next_step}",
        tone="" if is_a_partial_pass else gravest,
    )


def briefs(parts: Sequence[Report]) -> list[Summary]:
    """Each part's summary, cut to its share of the page."""
    shortened = []
    for part in parts:
        summary = part.summary
        if len(parts) <= MOST_PARTS_IN_FULL:
            share = min(FIGURES_ON_PAGE_ONE // len(parts), MOST_FIGURES_OF_A_PART)
            summary = replace(summary, figures=summary.figures[:share])
        elif summary.figures:
            summary = replace(summary, conclusion="", figures=[summary.gist or summary.figures[0]])
        shortened.append(summary)
    return shortened


def study_limit(parts: Sequence[Report]) -> str:
    """What the limit is, and who chose it."""
    numbers: dict[float, list[int]] = {}
    for number, part in enumerate(parts, 1):
        if "tolerance" in part.settings:
            numbers.setdefault(part.settings["tolerance"], []).append(number)
    sentences = []
    for tolerance, own in numbers.items():
        opening = "The limit" if len(numbers) == 1 else f"In {_numbered(own)}, the limit"
        sentences.append(
            f"{opening} is that no group's rate should be more than {tolerance:g} times another's, "
            f"or less than {1 / tolerance:.2f} times."
        )
        sentences.append(origin_of_limit(tolerance))
    return paragraph(*sentences)


def study_cautions(parts: Sequence[Report]) -> list[str]:
    cautions = [
        "A gap shows a difference between groups. It does not show the cause, or whether any law "
        "was kept or broken.",
        "Each part's own first page says what it examined, and what it leaves open.",
    ]
    retried = [number for number, part in enumerate(parts, 1) if part.tries]
    if retried:
        cautions.append(
            f"Other settings were tried first for {_numbered(retried)}. The stated chance of error "
            "holds only if the settings were not chosen for their result."
        )
    return cautions


def verdict_of(part: Report) -> Tone:
    """What a part adds to the study's verdict, which may be nothing."""
    # A detector that a comparison trains has flagged nobody yet, however uneven it is.
    if part.verb == "compare" and not (part.settings.get("score") or part.settings.get("flag")):
        return ""
    tone = part.summary.tone
    return tone if part.verb in JUDGING_VERBS or tone == "disparity" else ""


def _numbers_with(tone: Tone, parts: Sequence[Report]) -> list[int]:
    return [number for number, part in enumerate(parts, 1) if verdict_of(part) == tone]


def _conclusion(numbers: dict[Tone, list[int]], parts: Sequence[Report]) -> str:
    sentences = []
    if found := numbers["disparity"]:
        sentences.append(f"A real gap between some groups was found in {_titled(found, parts)}.")
        # A comparison's gist names a detector, where the others' name groups.
        gists = (parts[n - 1].summary.gist for n in found if parts[n - 1].verb != "compare")
        if len({subject for subject, _ in filter(None, gists)}) > 1:
            sentences.append("It is not the same gap in each.")
    if unsettled := numbers["inconclusive"]:
        where = _numbered(unsettled) if found else _titled(unsettled, parts)
        sentences.append(f"In {where}, not every gap could be shown to be within the limit.")
    if within := numbers["within_tolerance"]:
        sentences.append(f"In {_numbered(within)}, every gap checked is within the limit.")
    judged = {number for own in numbers.values() for number in own}
    others = [number for number in range(1, len(parts) + 1) if number not in judged]
    if others and not found:
        sentences.append(f"That says nothing of {_numbered(others)}.")
    return paragraph(*sentences)


def _leading_gap(number: int, parts: Sequence[Report]) -> list[Statement]:
    """Whom the first disparity is about, so that the box at the top can be quoted by itself."""
    summary = parts[number - 1].summary
    gists = [summary.gist] if summary.gist else summary.figures[:1]
    return [Statement(f"Part {number}. {subject}", text) for subject, text in gists]


def _titled(numbers: Sequence[int], parts: Sequence[Report]) -> str:
    """A few parts by their titles, or more by their numbers."""
    if len(numbers) == len(parts):
        return "both parts" if len(parts) == 2 else f"all {len(parts)} parts"
    if len(numbers) > MOST_PARTS_TITLED:
        return _numbered(numbers)
    titles = (parts[number - 1].title.partition(". ")[2] for number in numbers)
    return listed(
        f"part {n} (“{text_of(title)}”)" for n, title in zip(numbers, titles, strict=True)
    )


def _numbered(numbers: Sequence[int]) -> str:
    if len(numbers) > MOST_PARTS_NUMBERED:
        return f"{len(numbers)} of the parts"
    return numbered_parts(numbers)


def _sureness(parts: Sequence[Report]) -> str:
    levels = [each.settings["confidence"] for each in parts if "confidence" in each.settings]
    rate = f", of at most {100 * (1 - min(levels)):.3g}%" if levels else ""
    return (
        f"Each part has its own error rate{rate}. With {len(parts)} parts, the chance that one "
        "shows a gap that is not there is higher than that. “Probably” gives the range of the true "
        "figure."
    )
