"""Impact ratios: each selection rate over the highest, as hiring audits publish them.

They are raw, and have no ranges. The four-fifths rule asks whether one is below 0.8.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from fairflag.auditing.estimates import ImpactRatio
from fairflag.auditing.values import LEAST_SHARE_TO_LEAD
from fairflag.cells import Cells
from fairflag.tabulation.assembly import distinct_rows

MOST_CROSSED_ATTRIBUTES = 8  # Their 28 pairs are already more tables than anyone reads.
MOST_CROSSED_VALUES = 1_000


def impact_ratios(cells: Cells, min_group: int) -> dict[str, tuple[ImpactRatio, ...]]:
    """A table for each attribute, and for each pair of them, in the order that the user gave."""
    if not (cells.design.favourable and cells.design.metric == "flag-rate"):
        return {}
    names = [attribute.name for attribute in cells.attributes]
    order = [names.index(name) for name in cells.reading.settings.get("protected", names)]
    tables: list[tuple[int, ...]] = [(attribute,) for attribute in order]
    if len(order) <= MOST_CROSSED_ATTRIBUTES:
        pairs = combinations(order, 2)
        tables += [pair for pair in pairs if cells.sizes[list(pair)].prod() <= MOST_CROSSED_VALUES]
    return {
        " & ".join(names[attribute] for attribute in table): _table(cells, table, min_group)
        for table in tables
    }


def _table(cells: Cells, crossed: Sequence[int], min_group: int) -> tuple[ImpactRatio, ...]:
    """A row for each combination of recorded values, and a last one for all who lack one."""
    design = cells.design
    attributes = [cells.attributes[place] for place in crossed]
    codes = cells.codes[:, crossed]
    is_recorded = np.ones(len(cells), np.bool_)
    for attribute, column in zip(attributes, codes.T, strict=True):
        is_recorded &= np.array(list(map(attribute.is_recorded, attribute.values)))[column]
    examples, row_of = distinct_rows(np.column_stack([~is_recorded, codes * is_recorded[:, None]]))

    heads = cells.tally.added_up(row_of, len(examples))
    counts = design.analysed(heads)
    with np.errstate(divide="ignore", invalid="ignore"):
        rates = counts.hits / design.population(counts.rows, counts.hits)
    is_assessed = is_recorded[examples] & (heads.rows >= min_group) & np.isfinite(rates)
    may_lead = is_assessed & (heads.rows >= LEAST_SHARE_TO_LEAD * heads.rows.sum())
    if not may_lead.any():  # All are small.
        may_lead = is_assessed
    highest = rates[may_lead].max(initial=0)

    table = []
    for row, cell in enumerate(examples):
        values = tuple(
            each.values[code] for each, code in zip(attributes, codes[cell], strict=True)
        )
        value = values if len(values) > 1 else values[0]
        has_a_ratio = is_assessed[row] and highest > 0
        ratio = ImpactRatio(
            value=value if is_recorded[cell] else None,
            rows=int(heads.rows[row]),
            flagged=int(heads.hits[row]),
            rate=float(rates[row]) if design.has_rates and np.isfinite(rates[row]) else None,
            impact_ratio=float(rates[row] / highest) if has_a_ratio else None,
        )
        table.append(ratio)
    return tuple(table)
