"""The warning that goes with a count of 0 in a table that may withhold its small counts."""

from collections.abc import Iterable

from fairflag.report.audit.comparisons import Compared
from fairflag.report.audit.view import AuditView


def doubt_of_zeros(view: AuditView, compared: Iterable[Compared]) -> str:
    """A warning, if a count behind these ratios may not be what it seems."""
    if not view.cells.reading.doubtful_zeros:
        return ""
    for estimate in (each.estimate for each in compared if view.shows(each.estimate)):
        is_all_or_none = estimate.flagged in (0, estimate.rows)
        if is_all_or_none or estimate.other_flagged in (0, estimate.other_rows):
            return "A count here is 0, and may stand for a small one that the table withholds."
    return ""
