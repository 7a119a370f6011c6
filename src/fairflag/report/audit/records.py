"""An audit's tables as plain records, unrounded, for data frames and CSV files."""

from collections.abc import Sequence
from typing import Any

from fairflag.auditing.estimates import Estimate, Finding, ValueEstimate
from fairflag.auditing.result import AuditResult
from fairflag.errors import InputError
from fairflag.report.wording import describe_group

Record = dict[str, Any]
Schema = dict[str, type]

VALUE_NAMES: Schema = {"attribute": str, "value": str}
FINDING_FIGURES: Schema = {
    "beyond_tolerance": bool,
    "p_value": float,
    "excess": float,
    "adds_to_parts": bool,
}
OUTCOMES = ("reviewed", "confirmed", "other_reviewed", "other_confirmed")


def records(result: AuditResult, table: str) -> tuple[Schema, list[Record]]:
    """The columns of one of the result's tables, with their types, and its rows."""
    shared = _shared_columns(result)
    outcomes = dict.fromkeys(OUTCOMES, int) if result.cells.outcomes is not None else {}
    of_findings = {"group": str, **shared, **FINDING_FIGURES, **outcomes}
    values = [value for values in result.attributes.values() for value in values]
    tables: dict[str, tuple[Schema, Sequence[Estimate]]] = {
        "findings": (of_findings, result.findings),
        "minor_differences": (of_findings, result.minor_differences),
        "not_cleared": ({"group": str, **shared}, result.clearance.not_cleared),
        "values": ({**VALUE_NAMES, **shared, "status": str}, values),
    }
    if table not in tables:
        raise InputError(f"There is no table {table!r}. Choose from: {', '.join(tables)}.")
    schema, estimates = tables[table]
    everything = (_record(result, estimate) for estimate in estimates)
    return schema, [{column: record.get(column) for column in schema} for record in everything]


def _shared_columns(result: AuditResult) -> Schema:
    cells = result.cells
    counts = ["rows", "flagged", "other_rows", "other_flagged"]
    measures = ["rate", "other_rate", "ratio", "ratio_low", "ratio_high"]
    if cells.population_sample:
        counts = ["flagged", "sampled", "other_flagged", "other_sampled"]
        measures[:2] = ["share_of_flagged", "share_of_sample"]
    if cells.controls:
        counts.append("uncompared")
        measures.append("raw_ratio")
    if cells.records is not None:
        measures += ["rows_per_person", "other_rows_per_person", "per_row_ratio"]
    if any(value.complement for values in result.attributes.values() for value in values):
        measures += ["complement_ratio", "complement_low", "complement_high"]
    return {**dict.fromkeys(counts, int), **dict.fromkeys(measures, float)}


def _record(result: AuditResult, estimate: Estimate) -> Record:
    sampled = estimate.rows - estimate.flagged
    other_sampled = estimate.other_rows - estimate.other_flagged
    record = vars(estimate) | {
        "sampled": sampled,
        "other_sampled": other_sampled,
        "rate": _share(estimate.flagged, estimate.rows),
        "other_rate": _share(estimate.other_flagged, estimate.other_rows),
        "share_of_flagged": _share(estimate.flagged, estimate.flagged + estimate.other_flagged),
        "share_of_sample": _share(sampled, sampled + other_sampled),
    }
    if isinstance(estimate, ValueEstimate):
        (record["attribute"],) = estimate.group
    else:
        attributes = result.cells.attributes
        record["group"] = describe_group(estimate.group, estimate.excepted, attributes, most=None)
    if isinstance(estimate, Finding) and estimate.outcomes:
        record |= vars(estimate.outcomes)
    if estimate.per_row:
        record |= {
            "per_row_ratio" if name == "ratio" else name: figure
            for name, figure in vars(estimate.per_row).items()
        }
    if estimate.complement:
        record |= {f"complement_{name}": end for name, end in vars(estimate.complement).items()}
    return record


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
