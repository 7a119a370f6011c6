"""One rule for small groups across several results from one table, as in a study.

The parts may differ in their rows, attributes and flags, so their cells cannot be set side by side.
Instead each row of the table is placed in every part, and rows that all parts treat alike are
merged. Every group that any part shows is then a set of those, and all go through one `Disclosure`.

That takes all flags to be the same one, since nothing says how they are related: one may be a
stage of another, or the same score cut elsewhere. It can only hide more than is needed.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from fairflag.arrays import Floats, Mask
from fairflag.cells import Cells
from fairflag.descriptors.results.base import Result
from fairflag.presented import Presented
from fairflag.report.audit.view import view_of
from fairflag.report.descriptors.report import descriptor_disclosure
from fairflag.report.privacy.disclosure import Disclosure
from fairflag.report.privacy.groups import GroupKey, holds, wider_rule_of
from fairflag.score_auditing.result import ScoreAudit
from fairflag.tabulation.assembly import distinct_rows
from fairflag.tabulation.placing import (
    FLAG,
    KNOWN_OUTCOME,
    PlacedRows,
    decision_columns,
    load_table,
    place_rows,
    table_options,
)

AnyResult = TypeVar("AnyResult", bound=Presented)

# A comparison names several existing flags or scores, where the roles of an audit take one.
_OUTPUTS_COMPARED = ("flag", "flagged", "score", "low_is_outlier")


def under_one_rule(results: Sequence[AnyResult], data: Any) -> list[AnyResult]:
    """Copies of `results` whose reports may stand in one document.

    Every part's leading comparisons are released first, and then the rest of each part in turn.
    So an earlier part's figure is kept sooner than a later one's.

    Parameters
    ----------
    results
        Those of every command that a study can run share the rule, except an audit against a
        table of residents, which keeps only its own.
    data
        The table that they were all made from, as a path or a frame. The distinct rows of the
        columns that they use are held in memory.

    Examples
    --------
    >>> import fairflag
    >>> table = {"sex": [*"FMF"], "desk": [*"aab"], "n": [500, 500, 3], "k": [90, 50, 2]}
    >>> roles = {"protected": "sex", "count": "n", "flagged_count": "k"}
    >>> whole = fairflag.audit(table, **roles)
    >>> most = fairflag.audit(table, **roles, where="desk=a")
    >>> for part in under_one_rule([whole, most], table):
    ...     print(part.present("text").opening)
    142 of 1,003 flagged (14.2%).
    50 of 500 flagged (10.0%). That leaves out 500 people, to protect a small group.
    """
    copies: list[Any] = [replace(result) for result in results]  # type: ignore[type-var]
    sharing = [part for part in copies if _cells_of(part) is not None]
    # Two sheets of a workbook are two tables, whose rows nothing relates.
    by_table: dict[str, list[Any]] = {}
    for part in sharing:
        by_table.setdefault(repr(table_options(part.reading.settings)), []).append(part)
    for parts in by_table.values():
        if len(parts) > 1:
            _share_one_rule(parts, data)
    for part in sharing:
        if isinstance(part, Result):
            descriptor_disclosure(part)
        elif not _is_comparison(part):
            view_of(part, getattr(part, "audit", part))
    for part in sharing:
        part.present("page")  # It has the most, so it settles what every form hides.
    return copies


def _is_comparison(part: Any) -> bool:
    """Importing the class would load scikit-learn, which most studies never need."""
    return hasattr(part, "methods")


def _cells_of(part: Any) -> Cells | None:
    """A part's cells, if they count the table's own rows."""
    if _is_comparison(part):
        # The methods' cells differ only in their flags.
        return next((method.audit.cells for method in part.methods if method.audit), None)
    cells: Cells | None = getattr(getattr(part, "audit", part), "cells", None)
    return None if cells is None or "population" in cells.reading.settings else cells


def _share_one_rule(parts: Sequence[Any], data: Any) -> None:
    cells = [each for each in map(_cells_of, parts) if each is not None]
    settings = [_dividing_settings(part, own) for part, own in zip(parts, cells, strict=True)]
    table = load_table(data, settings)
    decisions = decision_columns([*settings, *(part.reading.settings for part in parts)])
    placed = [place_rows(table, *each, decisions) for each in zip(cells, settings, strict=True)]

    marks = [np.column_stack([each.codes, each.is_kept, each.is_offered]) for each in placed]
    examples, merged_row = distinct_rows(np.hstack(marks))
    people = np.bincount(merged_row, _people_of_rows(placed))
    hide_under = max(getattr(part, "audit", part).hide_under for part in parts)
    # Each part checks for itself that hidden groups are not all flagged, so here none is.
    rule = Disclosure(people, people / 2, hide_under, with_total=False)
    for part, rows in zip(parts, placed, strict=True):
        wider_rule_of(part, _PartOfDocument(rule, rows.take(examples)))


def _dividing_settings(part: Any, cells: Cells) -> dict[str, Any]:
    """The settings that say which rows a part has, and all that it divides them by."""
    if _is_comparison(part):
        given = part.reading.settings
        return {name: given[name] for name in given if name not in _OUTPUTS_COMPARED}
    own = getattr(part, "settings", {})
    further = {name: own[name] for name in ("each", "by", "cut_each_period") if name in own}
    if isinstance(part, ScoreAudit):
        further["thresholds"] = part.thresholds
    return {**cells.reading.settings, **further}


def _people_of_rows(placed: Iterable[PlacedRows]) -> Floats:
    """Where parts count a row differently, the fewest people that it stands for."""
    counts = np.array([each.people for each in placed])
    fewest = np.where(counts > 0, counts, np.inf).min(axis=0)
    return np.asarray(np.where(np.isfinite(fewest), fewest, 0))


class _PartOfDocument:
    """Puts one part's groups to the document's rule."""

    def __init__(self, rule: Disclosure, rows: PlacedRows) -> None:
        self._rule = rule
        self._rows = rows
        self._is_audited = rows.is_kept & holds(
            tuple(rows.audited.items()), rows.columns, rows.codes
        )
        # Among those who were frisked, a group's size is the number of its members who were.
        self.hides_sizes = bool(rows.decided or (rows.is_offered != self._is_audited).any())

    def allows(self, unions: Sequence[Sequence[GroupKey]]) -> list[bool]:
        groups = {
            (place, kind): mask
            for place, union in enumerate(unions)
            for kind, mask in enumerate(self._sets(union))
        }
        refused = groups.keys() - self._rule.allowed(groups, essential=list(groups))
        refused_places = {place for place, _ in refused}
        return [place not in refused_places for place in range(len(unions))]

    def record(self, unions: Sequence[Sequence[GroupKey]]) -> None:
        self._rule.record([mask for union in unions for mask in self._sets(union)])

    def _sets(self, union: Sequence[GroupKey]) -> list[Mask]:
        """The people that a group's figures tell of: its flags, and perhaps its size."""
        rows = self._rows
        inside = self._inside(union)
        # A group that names an outcome is one of another rate than the audited one.
        is_of_another_rate = any(name in (FLAG, KNOWN_OUTCOME) for key in union for name, _ in key)
        sets = [inside & (rows.is_kept if is_of_another_rate else self._is_audited)]
        if self.hides_sizes and not is_of_another_rate:
            sets.append(self._inside(map(self._before_decisions, union)) & rows.is_offered)
        return sets

    def _inside(self, union: Iterable[GroupKey]) -> Mask:
        rows = self._rows
        return np.asarray(np.any([holds(key, rows.columns, rows.codes) for key in union], axis=0))

    def _before_decisions(self, key: GroupKey) -> GroupKey:
        """The number of frisked women is a count of flags among all women."""
        return tuple(condition for condition in key if condition[0] not in self._rows.decided)
