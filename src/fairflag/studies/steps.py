"""Each command in two steps, so that a study can ask all its questions before any long work."""

from collections.abc import Callable
from typing import Any, NamedTuple

from fairflag.presented import Presented
from fairflag.tabulation.procedure import cells_of


class Steps(NamedTuple):
    """Both take the command's settings second. Only `read` takes the data, or asks questions."""

    read: Callable[[Any, Any], Any]
    work: Callable[[Any, Any], Presented]


def steps_of(command: str) -> Steps:
    """A study loads only the commands that it runs, since some take a second to import."""
    match command:
        case "audit":
            from fairflag.auditing.procedure import audit_cells

            return Steps(cells_of, audit_cells)
        case "audit-score":
            from fairflag.score_auditing.procedure import run_score_audit

            return Steps(cells_of, run_score_audit)
        case "explain":
            from fairflag.explaining.procedure import explain_gaps, read_gaps

            return Steps(read_gaps, explain_gaps)
        case "trend":
            from fairflag.trends.procedure import follow_cells

            return Steps(cells_of, follow_cells)
        case "descriptor":
            from fairflag.descriptors.finding import describe_cells

            return Steps(cells_of, describe_cells)
        case "frontier":
            from fairflag.descriptors.frontiers import frontier_of_cells

            return Steps(cells_of, frontier_of_cells)
        case "compare":
            from fairflag.modelling.comparing.procedure import compare_on, read_to_compare

            return Steps(read_to_compare, compare_on)
    raise LookupError(command)
