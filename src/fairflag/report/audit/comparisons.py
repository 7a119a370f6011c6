"""Which comparisons an audit's report is about, in which order, and where each stands.

The headline, the scorecard and the findings all draw on this one list, so that they agree.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

from fairflag.auditing.estimates import (
    Estimate,
    Finding,
    Ratios,
    ScorecardLine,
    ValueEstimate,
    ratio_fields,
)
from fairflag.auditing.result import AuditResult
from fairflag.auditing.unrecorded import MOST_UNRECORDED
from fairflag.report.audit.sides import reach_of
from fairflag.report.privacy.groups import GroupKey, sides_of

MOST_ATTRIBUTES = 200  # On a page. The JSON has the rest.
MOST_AGAINST_REFERENCE = 8  # Of one attribute, on page one.
WORST_FIRST = ("disparity", "open", "cleared")


class LimitStatus(IntEnum):
    """Where a comparison stands against the limit, from the gravest."""

    BEYOND = 0
    PROBABLY_BEYOND = 1
    OPEN = 2
    WITHIN_ON_AVERAGE = 3  # The range is within it, but a design's further checks were not passed.
    WITHIN = 4


@dataclass(frozen=True)
class Compared:
    """A comparison as it is shown. The audit's `finding` behind it may have other sides."""

    estimate: Estimate
    status: LimitStatus
    finding: Finding | None = None

    @property
    def is_disparity(self) -> bool:
        return self.status <= LimitStatus.PROBABLY_BEYOND

    @property
    def is_real(self) -> bool:
        """The range leaves out 1."""
        return self.estimate.is_beyond(1)

    @property
    def sides(self) -> frozenset[GroupKey]:
        """Equal for two comparisons of the same people, whichever way round."""
        return frozenset(sides_of(self.estimate))


class AuditComparisons:
    """An audit's comparisons, before it is known which may be shown.

    Attributes
    ----------
    lines
        The scorecard's lines, the most important first.
    gaps
        The strongest pair of each of those attributes that has one.
    references
        The largest values against the references that the user named.
    disparities
        All that were found, in the order in which they are told.
    """

    def __init__(self, result: AuditResult) -> None:
        self._result = result
        self._attributes = {attribute.name: attribute for attribute in result.cells.attributes}
        self._line_of = {line.attribute: line for line in result.scorecard}
        self.lines = self._lines_by_importance()[:MOST_ATTRIBUTES]
        self.gaps = {line.attribute: self._gap(line) for line in self.lines if line.gap}
        self.references = [each for name in result.reference for each in self._references(name)]
        self.disparities = self._disparities()

    def most_wanted(self) -> list[Estimate]:
        """The comparisons that a reader came for."""
        compared = [*self.disparities, *self.references[:1], *self.gaps.values()]
        return [each.estimate for each in compared]

    def with_stand_ins(self, shows: Callable[[Estimate], bool]) -> None:
        """Where one of a pair is hidden, set the other against everyone else, if that says as much.

        Comparisons with a reference that are hidden, and are no disparity, are left out.
        """
        self.gaps = {name: self._or_stand_in(gap, shows) for name, gap in self.gaps.items()}
        self.disparities = [self._or_stand_in(each, shows) for each in self.disparities]
        references = (self._or_stand_in(each, shows) for each in self.references)
        self.references = [each for each in references if each.is_disparity or shows(each.estimate)]

    def against_reference(self, value: ValueEstimate, reference: ValueEstimate) -> Compared | None:
        """One value against its attribute's reference, if they can be compared."""
        if value.against_reference is None:
            return None
        estimate = _pair(value, reference, value.against_reference)
        [name] = value.group
        gap = self.gaps.get(name)
        if gap and gap.is_disparity and gap.sides == frozenset(sides_of(estimate)):
            return Compared(estimate, gap.status)
        is_cleared = value.status == reference.status == "cleared"
        return Compared(estimate, self._status(estimate, is_cleared))

    def of_pair(self, estimate: Estimate) -> Compared:
        """Any pair of one attribute's values."""
        [name] = estimate.group
        return Compared(estimate, self._status(estimate, self._line_of[name].status == "cleared"))

    def against_the_rest(self, value: ValueEstimate) -> Compared:
        return Compared(value, self._status(value, value.status == "cleared"))

    def is_about_unrecorded(self, estimate: Estimate) -> bool:
        """One side is set apart only by a value that means "not recorded"."""
        conditions = [*estimate.group.items(), *(estimate.against or {}).items()]
        if len(conditions) == 1:
            [(name, own)] = conditions
            conditions.append((name, tuple(set(self._attributes[name].values) - set(own))))
        return any(not any(self._are_recorded(*condition)) for condition in conditions)

    def _are_recorded(self, name: str, values: Iterable[str | None]) -> Iterator[bool]:
        return map(self._attributes[name].is_recorded, values)

    def _lines_by_importance(self) -> list[ScorecardLine]:
        """Those with a reference first, then disparities, then as findings name them."""
        result = self._result
        found = result.findings or result.minor_differences
        named = list(dict.fromkeys(name for finding in found for name in finding.group))

        def rank(line: ScorecardLine) -> tuple[bool, bool, int, int]:
            name = line.attribute
            return (
                name not in result.reference,
                line.status != "disparity",
                named.index(name) if name in named else len(named),
                WORST_FIRST.index(line.status),
            )

        return sorted(result.scorecard, key=rank)

    def _values(self, name: str) -> dict[str | None, ValueEstimate]:
        return {each.value: each for each in self._result.attributes[name]}

    def _gap(self, line: ScorecardLine) -> Compared:
        assert line.gap is not None
        if line.gap.within:
            sides = ({line.attribute: (line.gap.value,)}, {line.attribute: (line.gap.against,)})
            finding = next(
                each
                for each in self._result.findings
                if (each.group, each.against) == sides and each.within == line.gap.within
            )
            return Compared(finding, self._found(finding), finding)
        values = self._values(line.attribute)
        estimate = _pair(values[line.gap.value], values[line.gap.against], line.gap)
        if line.status == "disparity":
            return Compared(estimate, self._found(estimate))
        # A line answers for all of its attribute's values, and not only for this pair.
        status = LimitStatus.WITHIN if line.status == "cleared" else LimitStatus.OPEN
        return Compared(estimate, status)

    def _references(self, name: str) -> list[Compared]:
        """Any that are a disparity, and then the largest."""
        values = self._values(name)
        reference = values[self._line_of[name].reference]
        recorded = (
            each for each in values.values() if self._attributes[name].is_recorded(each.value)
        )
        compared = filter(None, (self.against_reference(value, reference) for value in recorded))
        in_order = sorted(compared, key=lambda each: (not each.is_disparity, -each.estimate.rows))
        return in_order[:MOST_AGAINST_REFERENCE]

    def _status(self, estimate: Estimate, is_cleared: bool) -> LimitStatus:
        """Where a single value stands. It is a disparity only if the audit found one there."""
        [name] = estimate.group
        judged = estimate.judged
        if judged is None:
            return LimitStatus.OPEN
        reach = reach_of(judged, self._result.tolerance)
        line = self._line_of[name]
        if line.status == "disparity" and reach.in_estimate and judged.is_beyond(1):
            return self._found(estimate)
        if line.unrecorded_share > MOST_UNRECORDED:
            return LimitStatus.OPEN
        if is_cleared:
            return LimitStatus.WITHIN
        if reach.at_one_end:
            return LimitStatus.OPEN
        design = self._result.cells.design
        is_plain = not (design.stratified or design.by_unit)
        return LimitStatus.WITHIN if is_plain else LimitStatus.WITHIN_ON_AVERAGE

    def _found(self, estimate: Estimate) -> LimitStatus:
        is_sure = estimate.is_beyond(self._result.tolerance)
        return LimitStatus.BEYOND if is_sure else LimitStatus.PROBABLY_BEYOND

    def _disparities(self) -> list[Compared]:
        """A union of many groups comes after the single values that carry it."""
        pairs = [each for each in (*self.references, *self.gaps.values()) if each.is_disparity]
        told = [each for each in self.references if each.is_disparity]
        unions = []
        for finding in self._result.findings:
            same = next((each for each in pairs if self._repeats(finding, each)), None)
            if same is not None:
                told.append(replace(same, finding=finding))
                continue
            own = Compared(finding, self._found(finding), finding)
            if self._is_a_union(finding):
                told += [
                    each for each in pairs if each.estimate.group.keys() <= finding.group.keys()
                ]
                unions.append(own)
            else:
                told.append(own)

        distinct: dict[frozenset[GroupKey], Compared] = {}
        for each in (*told, *pairs, *unions):
            first = distinct.setdefault(each.sides, each)
            if first.finding is None:
                distinct[each.sides] = replace(first, finding=each.finding)
        # A gap over all strata comes before those inside single ones.
        return sorted(
            distinct.values(),
            key=lambda each: (self.is_about_unrecorded(each.estimate), bool(each.estimate.within)),
        )

    def _repeats(self, finding: Finding, pair: Compared) -> bool:
        """Whether a finding is this pair, or its first value against everyone else."""
        if finding.against or finding.within or pair.estimate.within:
            return frozenset(sides_of(finding)) == pair.sides
        if finding.excepted or finding.group.keys() != pair.estimate.group.keys():
            return False
        is_whole_table = pair.estimate.rows + pair.estimate.other_rows == self._result.rows
        return is_whole_table or finding.group == pair.estimate.group

    def _is_a_union(self, finding: Finding) -> bool:
        """It is "everyone except some", lists one attribute's values, or pools in a blank."""
        lengths = [len(values) for values in finding.group.values()]
        is_a_list = len(lengths) == 1 and lengths[0] > 1
        pools = any(len(set(self._are_recorded(*each))) > 1 for each in finding.group.items())
        return finding.excepted or is_a_list or pools

    def _or_stand_in(self, compared: Compared, shows: Callable[[Estimate], bool]) -> Compared:
        estimate = compared.estimate
        if shows(estimate) or not isinstance(estimate, ValueEstimate):
            return compared
        [name] = estimate.group
        stand_in = self.against_the_rest(self._values(name)[estimate.value])
        if not shows(stand_in.estimate) or stand_in.is_disparity != compared.is_disparity:
            return compared
        status = stand_in.status if compared.is_disparity else compared.status
        return Compared(stand_in.estimate, status, compared.finding)


def _pair(own: ValueEstimate, other: ValueEstimate, ratios: Ratios) -> ValueEstimate:
    """Two values' counts, with the `ratios` between them."""
    figures = ratio_fields(vars(ratios))
    return replace(
        own, **figures, against=other.group, other_rows=other.rows, other_flagged=other.flagged
    )
