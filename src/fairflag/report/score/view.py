"""A score's cuts and outcomes as text, under the rule for small groups."""

from fairflag.auditing.estimates import Estimate, inverse
from fairflag.columns.ranges import shown
from fairflag.report import figures
from fairflag.report.audit.view import view_of
from fairflag.report.privacy.cuts import CutDisclosure
from fairflag.report.privacy.groups import group_key
from fairflag.report.wording import capitalised
from fairflag.score_auditing.result import CutRatio, OutcomeRatio, PairRatio, ScoreAudit, ScoreGap

MOST_GAPS = 40  # In a report. The JSON has the rest.


def score_view(result: ScoreAudit) -> "ScoreView":
    """The view that a result's text, page, workbook and plots share."""
    return result.remembered("score view", lambda: ScoreView(result))


class ScoreView:
    """A result, with what may be shown of it.

    Attributes
    ----------
    audit
        The view of the ordinary audit at one cut, which has the words and the names.
    gaps
        Those that are reported. Each attribute's strongest comes before any one's second.
    leaders
        Each attribute's strongest gap.
    """

    def __init__(self, result: ScoreAudit) -> None:
        self.result = result
        self.audit = view_of(result, result.audit)
        self.names = self.audit.names
        self.score = self.names.column(result.settings["score"])
        self.is_low = bool(result.settings.get("low_is_outlier"))

        strongest = {attribute_of(gap): gap for gap in reversed(result.gaps)}
        self.leaders = [gap for gap in result.gaps if strongest[attribute_of(gap)] is gap]
        others = [gap for gap in result.gaps if strongest[attribute_of(gap)] is not gap]
        self.gaps = [*self.leaders, *others][:MOST_GAPS]

        groups = self.audit.disclosure
        groups.release_groups(group_key(side) for gap in self.gaps for side in _sides(gap))
        groups.release_values(result.values)
        self.cuts = {}
        for place, attribute in enumerate(result.cells.attributes):
            wanted = [
                (side[attribute.name][0], gap.strongest)
                for gap in self.gaps
                if attribute_of(gap) == attribute.name
                for side in _sides(gap)
            ]
            self.cuts[attribute.name] = CutDisclosure(result, groups, place, wanted)

    def cut(self, threshold: float) -> str:
        """The scores that a cut flags, such as "7 or more"."""
        return f"{shown(threshold)} or {'less' if self.is_low else 'more'}"

    def short_of(self, threshold: float) -> str:
        """The scores that it does not."""
        return f"{'over' if self.is_low else 'under'} {shown(threshold)}"

    def is_mild(self, pair: PairRatio) -> bool:
        """Whether a ratio's estimate is within the limit, whatever its other side's may be."""
        tolerance = self.audit.result.tolerance
        return pair.ratio is not None and 1 / tolerance <= pair.ratio <= tolerance

    def shown_cuts(self, gap: ScoreGap) -> list[CutRatio]:
        """The cuts whose figures may be shown for both sides."""
        name = attribute_of(gap)
        values = [side[name][0] for side in _sides(gap)]
        return [
            cut
            for cut in gap.by_cut
            if all(self.cuts[name].shows_cut(value, cut.threshold) for value in values)
        ]

    def leading_cut(self, gap: ScoreGap) -> CutRatio | None:
        """The cut with the strongest evidence, if it may be shown."""
        return next((cut for cut in self.shown_cuts(gap) if cut.threshold == gap.strongest), None)

    def share(self, cut: CutRatio) -> str:
        """The share of everyone that a cut flags, or nothing if that is hidden."""
        is_shown = all(each.shows_share(cut.threshold) for each in self.cuts.values())
        return figures.percent(cut.share_flagged) if is_shown else ""

    def heading(self, gap: ScoreGap) -> str:
        return self.names.heading(as_estimate(gap, gap.by_cut[0]))

    def pair_heading(self, attribute: str, pair: OutcomeRatio) -> str:
        own, other = (self.names.value(attribute, value) for value in (pair.value, pair.against))
        return capitalised(f"{self.names.column(attribute)}: {own}, compared with {other}")

    def shows_pair(self, attribute: str, pair: OutcomeRatio) -> bool:
        """Whether the outcomes of both values may be shown."""
        return all(map(self.cuts[attribute].shows_outcomes, (pair.value, pair.against)))


def attribute_of(gap: ScoreGap) -> str:
    [name] = gap.group
    return name


def as_estimate(gap: ScoreGap, cut: CutRatio) -> Estimate:
    """A gap at one cut, in the form that the audit's wording takes."""
    raw_ratio = None
    if cut.rate or cut.other_rate:
        raw_ratio = (cut.rate or 0) * inverse(cut.other_rate or 0)
    shared = ("ratio", "ratio_low", "ratio_high", "complement", "rate", "other_rate")
    counts = ("rows", "flagged", "other_rows", "other_flagged")
    return Estimate(
        **{name: getattr(cut, name) for name in (*shared, *counts)},
        group=gap.group,
        against=gap.against,
        raw_ratio=raw_ratio,
        per_row=None,
        uncompared=0,
    )


def _sides(gap: ScoreGap) -> list[dict[str, tuple[str | None, ...]]]:
    return [dict(gap.group), dict(gap.against)]
