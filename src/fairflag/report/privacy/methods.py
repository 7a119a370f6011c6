"""The rule for small groups over several methods' flags of the same people.

One method's counts, with the flags added and removed, give another's. So a group is shown for every
method or for none. Fairness is a ratio of two groups' rates, and counts as showing them both.
"""

from dataclasses import replace

import numpy as np

from fairflag.auditing.result import AuditResult
from fairflag.cells import Cells
from fairflag.modelling.comparing.result import Comparison, MethodResult
from fairflag.report.audit.comparisons import AuditComparisons
from fairflag.report.audit.conclusion import audit_summary
from fairflag.report.audit.scorecard import scorecard_of
from fairflag.report.audit.view import AuditView
from fairflag.report.blocks import Summary
from fairflag.report.privacy.groups import (
    EVERYONE,
    GroupDisclosure,
    GroupKey,
    group_key,
    sides_of,
    wider_rule_of,
)


def method_disclosure(comparison: Comparison) -> "MethodDisclosure":
    """The one disclosure that a comparison's text, page, workbook and plots share."""
    return comparison.remembered("disclosure", lambda: MethodDisclosure(comparison))


class MethodDisclosure:
    """What may be shown of a comparison. Each method's Fairness comes first, and then its audit."""

    def __init__(self, comparison: Comparison) -> None:
        settings = comparison.reading.settings
        self.hide_under = comparison.hide_under
        self._people = comparison.held_out_rows
        self._groups: GroupDisclosure | None = None
        self._extremes: dict[tuple[str, str], list[GroupKey]] = {}
        self._summaries: dict[str, Summary] = {}
        self._pools: dict[str, list[str | None]] = {}
        audits = {method.name: method.audit for method in comparison.methods if method.audit}
        if not audits:  # Every method flagged nobody or everybody.
            return

        leading = [] if settings.get("flag") else [EVERYONE]  # A cut at the top gives the total.
        for method in comparison.methods:
            if method.audit is None:
                continue
            for division, fairness in method.fairness_by.items():
                names = [division] if division in comparison.protected else comparison.protected
                extremes = _extremes(
                    method.audit.cells, list(names), fairness.value, self.hide_under
                )
                self._extremes[method.name, division] = extremes
            leading += self._extremes[method.name, method.fairness_attribute]
        for audit in audits.values():
            leading += sides_of(*AuditComparisons(audit).most_wanted()[:1])

        cells = next(iter(audits.values())).cells  # Only their flags differ.
        groups = GroupDisclosure(cells, self.hide_under, leading, wider_rule_of(comparison))
        groups.release_groups(key for pair in self._extremes.values() for key in pair)
        groups.release_values(comparison.protected)
        self._groups = groups
        self._pools = self._release_pools(comparison, groups)
        self._summaries = {name: self._summary(audit, groups) for name, audit in audits.items()}

    @property
    def shows_total(self) -> bool:
        """Whether a count over everyone may be shown, such as the flags raised, added or right."""
        return self._groups.shows_total if self._groups else self._people >= self.hide_under

    def shows(self, attribute: str, value: str | None) -> bool:
        """Whether the counts of one value may be shown."""
        return self._groups is not None and self._groups.shows_group({attribute: [value]})

    def pool_of(self, attribute: str) -> list[str | None]:
        """The values that cannot be shown alone, if their counts may be shown together."""
        return self._pools.get(attribute, [])

    def shows_fairness(self, method: MethodResult, division: str | None = None) -> bool:
        """Whether Fairness may be shown: on the worst attribute, or for a key of `fairness_by`."""
        pair = self._extremes.get((method.name, division or method.fairness_attribute))
        if self._groups is None or not pair:
            return False
        return all(self._groups.shows_group(dict(key)) for key in pair)

    def audit_summary(self, method: MethodResult) -> Summary | None:
        """What the fresh audit of a method's flags found, with nothing that is hidden here."""
        return self._summaries.get(method.name)

    def _release_pools(
        self, comparison: Comparison, groups: GroupDisclosure
    ) -> dict[str, list[str | None]]:
        hidden: dict[str, list[str | None]] = {}
        for group in comparison.methods[0].groups:
            if not self.shows(group.attribute, group.value):
                hidden.setdefault(group.attribute, []).append(group.value)
        pools = {name: values for name, values in hidden.items() if len(values) > 1}
        groups.release_groups(group_key({name: values}) for name, values in pools.items())
        return {name: pool for name, pool in pools.items() if groups.shows_group({name: pool})}

    def _summary(self, audit: AuditResult, groups: GroupDisclosure) -> Summary:
        # A copy, so that the audit's own report is not bound by this one.
        copy = replace(audit, settings=audit.settings | {"hide_under": self.hide_under})
        copy.remembered("view", lambda: AuditView(copy, groups))
        return audit_summary(scorecard_of(copy))


def _extremes(cells: Cells, names: list[str], fairness: float, hide_under: int) -> list[GroupKey]:
    """The two groups, crossing these attributes, whose rates give this Fairness.

    There are none if it is unknown, or if one of them is too small to show.
    """
    places = [at for at, attribute in enumerate(cells.attributes) if attribute.name in names]
    combinations, group_of_cell = np.unique(cells.codes[:, places], axis=0, return_inverse=True)
    tally = cells.tally.added_up(group_of_cell.ravel(), len(combinations))
    large = np.flatnonzero(tally.rows >= hide_under)
    rates = tally.hits[large] / tally.rows[large]
    # Groups that are due few flags may not count, so the pair need not be the outermost.
    for highest in np.argsort(-rates, kind="stable"):
        gives_it = np.isclose(rates, fairness * rates[highest], rtol=1e-9, atol=0)
        gives_it[highest] = False
        if gives_it.any():
            pair = combinations[large[[gives_it.argmax(), highest]]]
            attributes = [cells.attributes[at] for at in places]
            return [
                group_key(
                    {
                        each.name: [each.values[code]]
                        for each, code in zip(attributes, codes, strict=True)
                    }
                )
                for codes in pair
            ]
    return []
