"""The paper's two measures."""

from dataclasses import asdict, dataclass
from typing import Any

from fairflag.cells import Cells
from fairflag.report.figures import percent, ratio


@dataclass(frozen=True)
class Measure:
    """A least α or β, also as a `share` of the flagged, and in a sentence.

    Unless it is `proved`, the true value may be lower. It is None if no α is enough.
    """

    value: int | None
    share: float | None
    proved: bool
    text: str


def least_alpha(cells: Cells, alpha: int | None, proved: bool) -> Measure:
    """The least α at β = 0. The paper's largest α with no solution is one less."""
    words, flagged = cells.design.words, int(cells.flagged.sum())
    if alpha is None:
        text = f"No descriptor covers all the {words.flagged}, since some have no 1 in any column."
        return Measure(None, None, True, text)
    unflagged = int(cells.rows.sum()) - flagged
    subject, verb = ("A descriptor that covers", "must cover")
    if not proved:
        subject, verb = ("The best descriptor found that covers", "covers")
    text = f"{subject} all {flagged:,} {words.flagged} {verb} {alpha:,} of the {unflagged:,} "
    if not cells.design.has_rates:
        return Measure(alpha, None, proved, f"{text}{words.unflagged} too.")
    text += f"{words.unflagged} too: {ratio(alpha / flagged)} times as many."
    return Measure(alpha, alpha / flagged, proved, text)


def least_beta(cells: Cells, beta: int | None, proved: bool) -> Measure | None:
    """The least β at α = |O|. Beside a sample, whose size is arbitrary, it means nothing."""
    if not cells.design.has_rates or beta is None:
        return None
    words, flagged = cells.design.words, int(cells.flagged.sum())
    subject, verb = ("A descriptor", "must miss") if proved else ("The best one found", "misses")
    text = (
        f"{subject} that covers at most {flagged:,} {words.unflagged} {verb} {beta:,} of the "
        f"{flagged:,} {words.flagged} ({percent(beta, flagged)})."
    )
    return Measure(beta, beta / flagged, proved, text)


def as_json(alpha: Measure, beta: Measure | None) -> dict[str, Any]:
    return {
        "least_alpha": asdict(alpha),
        "largest_alpha_without_solution": alpha.value - 1 if alpha.proved and alpha.value else None,
        "least_beta": beta and asdict(beta),
    }
