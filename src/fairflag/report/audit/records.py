"""An audit's tables as plain records, unrounded, for data frames and CSV files."""

from typing import Any

from fairflag.arguments import check_choice
from fairflag.auditing.estimates import Estimate
from fairflag.auditing.result import AuditResult
from fairflag.report.wording import describe_group

Record = dict[str, Any]
Schema = dict[str, type]

OUTCOMES = ("reviewed", "confirmed", "other_reviewed", "other_confirmed")


def records(result: AuditResult, table: str) -> tuple[Schema, list[Record]]:
    """The columns of one of the result's tables, with their types, and its rows."""
    values = [value for values in result.attributes.values() for value in values]
    shared = _shared_columns(result, any(value.complement for value in values))
    findings = {"group": str, **shared, "beyond_tolerance": bool, "p_value": float}
    findings |= {"excess": float, "adds_to_parts": bool}
    findings |= dict.fromkeys(OUTCOMES if result.cells.outcomes else (), int)
    tables: dict[str, tuple[Schema, Any]] = {
        "findings": (findings, result.findings),
        "minor_differences": (findings, result.minor_differences),
        "not_cleared": ({"group": str, **shared}, result.clearance.not_cleared),
        "values": ({"attribute": str, "value": str, **shared, "status": str}, values),
    }
    check_choice("table", table, tables)
    schema, estimates = tables[table]
    everything = (_record(result, estimate) for estimate in estimates)
    return schema, [{column: record.get(column) for column in schema} for record in everything]


def _shared_columns(result: AuditResult, complement: bool) -> Schema:
    design = result.cells.design
    counts = ["rows", "flagged", "other_rows", "other_flagged"]
    measures = ["rate", "other_rate", "ratio", "ratio_low", "ratio_high"]
    if not design.has_rates:
        counts = ["flagged", "sampled", "other_flagged", "other_sampled"]
        measures[:2] = ["share_of_flagged", "share_of_sample"]
    if design.stratified:
        counts.append("uncompared")
        measures.append("raw_ratio")
    if design.by_unit:
        measures += ["rows_per_person", "other_rows_per_person", "per_row_ratio"]
    if complement:
        measures += ["complement_ratio", "complement_low", "complement_high"]
    return {**dict.fromkeys(counts, int), **dict.fromkeys(measures, float)}


def _record(result: AuditResult, estimate: Estimate) -> Record:
    sampled = estimate.rows - estimate.flagged
    record = vars(estimate) | {
        "group": describe_group(
            estimate.group, estimate.excepted, result.cells.attributes, most=None
        ),
        "attribute": next(iter(estimate.group), None),
        "sampled": sampled,
        "other_sampled": estimate.other_rows - estimate.other_flagged,
        "rate": estimate.flagged / estimate.rows,
        "other_rate": estimate.other_flagged / estimate.other_rows if estimate.other_rows else None,
        "share_of_flagged": estimate.flagged / result.flagged,
        "share_of_sample": sampled / (result.rows - result.flagged),
    }
    for name in ("outcomes", "per_row", "complement"):
        for key, figure in vars(record[name]).items() if record.get(name) else ():
            record[f"{name}_{key}" if key in ("ratio", "low", "high") else key] = figure
    return record
