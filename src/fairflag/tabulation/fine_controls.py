"""Keep a control's values apart wherever that loses little.

A number may be a code, such as a precinct, and then a range pools people who are not alike. Finer
strata never confound, whatever the column means. They only leave fewer people to compare.
"""

import math
from collections.abc import Mapping, Sequence

from fairflag.columns.categories import categorise
from fairflag.columns.grouping import Grouping
from fairflag.io.rows import Rows, Values
from fairflag.limits import cell_limit

# The share of the information that keeping values apart may cost. Ranges do little harm to what is
# surely an amount, but whole numbers may be codes.
MOST_LOSS_FOR_AMOUNTS = 0.05
MOST_LOSS_FOR_WHOLE_NUMBERS = 0.15
SHARE_OF_CELL_LIMIT = 0.25  # The attributes' ranges may yet be split, and a trend adds periods.


def with_values_apart(
    controls: Sequence[Grouping],
    attributes: Sequence[Grouping],
    rows: Rows,
    values: Mapping[str, Values | None],
) -> list[Grouping]:
    """The controls, with each automatic cut undone if there are people enough.

    `values` has each column's by its key, or None where they are too many to list.
    """
    controls = list(controls)
    listed = {
        place: found
        for place, control in enumerate(controls)
        if control.distribution and (found := values[control.column.key])
    }
    combinations = math.prod(len(each.attribute.values) for each in attributes)
    most_cells = SHARE_OF_CELL_LIMIT * cell_limit(len(controls) + len(attributes))
    for place in sorted(listed, key=lambda place: len(listed[place])):
        cut = controls[place]
        finer = controls.copy()
        finer[place] = Grouping(cut.column, categorise(cut.column.name, listed[place]))
        people = sum(listed[place].values())
        strata = _count_strata(rows, finer)
        # A stratum of n people has n - 1 degrees of freedom to compare them with.
        loss = 1 - (people - strata) / max(1, people - _count_strata(rows, controls))
        may_be_codes = cut.numbers and cut.numbers.whole and not cut.numbers.years
        most_loss = MOST_LOSS_FOR_WHOLE_NUMBERS if may_be_codes else MOST_LOSS_FOR_AMOUNTS
        if loss <= most_loss and min(people, strata * combinations) <= most_cells:
            controls = finer
    return controls


def _count_strata(rows: Rows, controls: Sequence[Grouping]) -> int:
    if len(controls) == 1:
        return len(controls[0].attribute.values)
    frame = rows.frame
    for control in controls:
        frame = control.apply(frame)
    return rows.having(frame).distinct([control.column.key for control in controls])
