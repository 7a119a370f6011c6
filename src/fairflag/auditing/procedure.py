"""The audit, from data to verdict."""

from typing import Any

from fairflag.auditing.each import audit_with_parts
from fairflag.auditing.labelling import labelled
from fairflag.auditing.result import AuditResult
from fairflag.auditing.steps import AuditRun, conclude, search
from fairflag.cells import Cells
from fairflag.errors import InputError, mention
from fairflag.settings.auditing import AuditCommandSettings, AuditSettings
from fairflag.settings.declaring import takes
from fairflag.tabulation.procedure import cells_of


@takes(AuditCommandSettings)
def audit(data: Any, settings: AuditCommandSettings) -> AuditResult:
    """Compare the values of each protected attribute, and search every combination of them.

    Parameters
    ----------
    data
        A path, any data frame, or `Cells`.
    settings

    Raises
    ------
    InputError
        If the data or the settings cannot be used.

    Examples
    --------
    >>> import polars as pl
    >>> counts = pl.DataFrame(
    ...     {"sex": ["F", "F", "M", "M"], "alert": [1, 0, 1, 0], "people": [90, 910, 40, 960]}
    ... )
    >>> result = audit(counts, protected=["sex"], flag="alert", count="people")
    >>> result.verdict, result.findings[0].group, round(result.findings[0].ratio, 2)
    ('disparity', {'sex': ('F',)}, 2.25)
    >>> result.scorecard[0].status, result.scorecard[0].gap.against
    ('disparity', 'M')
    """
    if settings.each and isinstance(data, Cells):
        raise InputError(f"{mention('each')} needs the table itself, and not its cells.")
    return audit_cells(cells_of(data, settings), settings)


def audit_cells(cells: Cells, settings: AuditSettings) -> AuditResult:
    """`audit`, once the table has been read."""
    return run_audit(cells, settings).result


def run_audit(cells: Cells, settings: AuditSettings) -> AuditRun:
    """`audit`, for those who go on from its work."""
    searched = search(labelled(cells, settings), settings)
    return audit_with_parts(searched, settings) if cells.parts else conclude(searched, settings)
