"""An audit's tables as plain records, unrounded, for data frames and CSV files."""

from typing import Any, get_args

from fairflag.arguments import check_choice
from fairflag.auditing.estimates import Estimate
from fairflag.auditing.result import AuditResult, TableName
from fairflag.report.wording import describe_group, text_of

Record = dict[str, Any]
Schema = dict[str, type]

ENDS = ("ratio", "ratio_low", "ratio_high")
OUTCOMES = ("reviewed", "confirmed", "other_reviewed", "other_confirmed")


def records(result: AuditResult, table: str) -> tuple[Schema, list[Record]]:
    """The columns of one of the result's tables, with their types, and its rows."""
    check_choice("table", table, get_args(TableName))
    if table in ("scorecard", "rates"):
        return _scorecard(result) if table == "scorecard" else _rates(result)
    values = [value for values in result.attributes.values() for value in values]
    shared = _shared_columns(result, any(each.complement for each in (*values, *result.findings)))
    findings = {"group": str, **shared, "beyond_tolerance": bool, "p_value": float}
    findings |= {"excess": float, "adds_to_parts": bool}
    findings |= dict.fromkeys(OUTCOMES if result.cells.outcomes else (), int)
    against = dict.fromkeys((f"against_reference_{key}" for key in ENDS), float)
    tables: dict[str, tuple[Schema, Any]] = {
        "findings": (findings, result.findings),
        "minor_differences": (findings, result.minor_differences),
        "not_cleared": ({"group": str, **shared}, result.clearance.not_cleared),
        "values": ({"attribute": str, "value": str, **shared, "status": str, **against}, values),
    }
    schema, estimates = tables[table]
    everything = (_record(result, estimate) for estimate in estimates)
    return schema, [{column: record.get(column) for column in schema} for record in everything]


def label_of(estimate: Estimate, result: AuditResult) -> str:
    """A group in full and in the data's own words, with the value that it is against."""
    label = describe_group(estimate.group, estimate.excepted, result.cells.attributes, most=None)
    return ", against ".join([label, *(text_of(v) for (v,) in (estimate.against or {}).values())])


def _scorecard(result: AuditResult) -> tuple[Schema, list[Record]]:
    schema: Schema = dict.fromkeys(("attribute", "status", "reference", "value", "against"), str)
    schema |= dict.fromkeys((*ENDS, "raw_ratio"), float)
    schema |= {"beyond_tolerance": bool, "more_people": int}
    lines = (vars(line) | (vars(line.gap) if line.gap else {}) for line in result.scorecard)
    return schema, [{column: line.get(column) for column in schema} for line in lines]


def _rates(result: AuditResult) -> tuple[Schema, list[Record]]:
    rows = [
        {"attribute": name, "value": shares[0].value}
        | {rate: share.rate for rate, share in zip(rates, shares, strict=True)}
        for name, rates in result.rates.items()
        for shares in zip(*rates.values(), strict=True)
    ]
    return dict.fromkeys(rows[0] if rows else (), float) | {"attribute": str, "value": str}, rows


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
        "group": label_of(estimate, result),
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
    if against := record.get("against_reference"):
        record |= {f"against_reference_{key}": getattr(against, key) for key in ENDS}
    return record
