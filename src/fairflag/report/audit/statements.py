"""An audit's leading comparisons as sentences, each with where it stands against the limit."""

from fairflag.report.audit.comparisons import Compared, LimitStatus
from fairflag.report.audit.each import part_disparities
from fairflag.report.audit.scorecard import MOST_LINES, TOO_FEW, Scorecard
from fairflag.report.audit.sides import reach_of
from fairflag.report.blocks import Statement


def full_statements(scorecard: Scorecard, stated: list[Compared]) -> list[Statement]:
    return [scorecard.view.statement(each.estimate, _standing(scorecard, each)) for each in stated]


def brief_statements(
    scorecard: Scorecard, by_part: list[Statement]
) -> tuple[list[Statement], Statement | None]:
    """Page one's comparisons in brief, and the one that the verdict rests on.

    A study shows only the first few, so those are that one and the largest against the reference.
    """
    comparisons = scorecard.comparisons
    found = [*comparisons.disparities, *part_disparities(scorecard)]
    gravest = [*found, *scorecard.on_page_one()][:1]
    largest = sorted(comparisons.references, key=lambda each: -each.estimate.rows)[:1]
    # Beside a disparity, the other attributes' lines are worth no space unless they were asked for.
    others = [*comparisons.references, *found] if found else scorecard.on_page_one()
    briefs = {
        each.sides: scorecard.view.brief_statement(each.estimate, _standing(scorecard, each))
        for each in (*largest, *gravest, *others[:MOST_LINES])
    }
    figures = list(briefs.values())
    leading = len({each.sides for each in (*largest, *gravest)})
    figures[leading:leading] = by_part
    if by_part and not found:
        return figures, by_part[0]
    return figures, briefs[gravest[0].sides] if gravest else None


def _standing(scorecard: Scorecard, compared: Compared) -> str:
    status, _ = scorecard.status_on_page_one(compared)
    if compared.is_real and status == TOO_FEW:
        return "The gap is real, but there are too few to tell whether it is within the limit."
    reach = reach_of(compared.estimate.judged, scorecard.view.result.tolerance)
    if compared.status == LimitStatus.WITHIN and reach.at_one_end:
        return f"{status}, by a direct test that is sharper than this range."
    return f"{status}."
