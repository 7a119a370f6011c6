"""An audit's tables as plain records, unrounded, for data frames and CSV files."""

from collections.abc import Sequence
from typing import Any, get_args

from fairflag.arguments import check_choice
from fairflag.auditing.estimates import Estimate, Finding, ValueEstimate
from fairflag.auditing.result import AuditResult, TableName
from fairflag.report.wording import describe_group, text_of

Record = dict[str, Any]
Schema = dict[str, type]

RATIO_AND_ENDS = ("ratio", "ratio_low", "ratio_high")
OUTCOME_COUNTS = ("reviewed", "confirmed", "other_reviewed", "other_confirmed")


def audit_records(result: AuditResult, table: str) -> tuple[Schema, list[Record]]:
    """The columns of one of the result's tables, with their types, and its rows."""
    check_choice("table", table, get_args(TableName))
    if table == "scorecard":
        return _scorecard(result)
    if table == "rates":
        return _rates(result)

    values = [value for values in result.attributes.values() for value in values]
    shared = _shared_columns(result, any(each.complement for each in (*values, *result.findings)))
    estimates: Sequence[Estimate]
    if table == "values":
        estimates = values
        schema = {"attribute": str, "value": str, **shared, "status": str}
        schema |= {f"against_reference_{key}": float for key in RATIO_AND_ENDS}
    elif table == "not_cleared":
        estimates = result.clearance.not_cleared
        schema = {"group": str, **shared}
    else:
        estimates = result.findings if table == "findings" else result.minor_differences
        schema = {"group": str, **shared, "beyond_tolerance": bool, "p_value": float}
        schema |= {"excess": float, "adds_to_parts": bool}
        if result.cells.outcomes:
            schema |= dict.fromkeys(OUTCOME_COUNTS, int)
    return schema, [_only(schema, _record(result, estimate)) for estimate in estimates]


def label_of(estimate: Estimate, result: AuditResult) -> str:
    """A group in full and in the data's own words, with the value that it is against."""
    label = describe_group(estimate.group, estimate.excepted, result.cells.attributes, most=None)
    against = [text_of(value) for values in (estimate.against or {}).values() for value in values]
    label = ", against ".join([label, *against])
    if estimate.within:
        stratum = {name: [value] for name, value in estimate.within.items()}
        return f"{label}, where {describe_group(stratum)}"
    return label


def _only(schema: Schema, record: Record) -> Record:
    return {column: record.get(column) for column in schema}


def _scorecard(result: AuditResult) -> tuple[Schema, list[Record]]:
    schema: Schema = dict.fromkeys(("attribute", "status", "reference", "value", "against"), str)
    schema |= dict.fromkeys((*RATIO_AND_ENDS, "raw_ratio"), float)
    schema |= {"beyond_tolerance": bool, "more_people": int, "people_to_confirm": int}
    schema |= {"varies_by_stratum": bool, "unrecorded": int, "overturning_ratio": float}
    lines = (vars(line) | (vars(line.gap) if line.gap else {}) for line in result.scorecard)
    return schema, [_only(schema, line) for line in lines]


def _rates(result: AuditResult) -> tuple[Schema, list[Record]]:
    schema: Schema = {"attribute": str, "value": str}
    records = []
    for name, rates in result.rates.items():
        schema |= dict.fromkeys(rates, float)
        for shares in zip(*rates.values(), strict=True):
            figures = {rate: share.rate for rate, share in zip(rates, shares, strict=True)}
            records.append({"attribute": name, "value": shares[0].value, **figures})
    return schema, records


def _shared_columns(result: AuditResult, has_complement: bool) -> Schema:
    """The counts and figures that every kind of estimate has, under the audit's design."""
    design = result.cells.design
    if design.has_rates:
        counts = ["rows", "flagged", "other_rows", "other_flagged"]
        measures = ["rate", "other_rate", *RATIO_AND_ENDS]
    else:
        counts = ["flagged", "sampled", "other_flagged", "other_sampled"]
        measures = ["share_of_flagged", "share_of_sample", *RATIO_AND_ENDS]
    if design.stratified:
        counts.append("uncompared")
        measures.append("raw_ratio")
    if design.by_unit:
        measures += ["rows_per_person", "other_rows_per_person", "per_row_ratio"]
    if has_complement:
        measures += ["complement_ratio", "complement_low", "complement_high"]
    return {**dict.fromkeys(counts, int), **dict.fromkeys(measures, float)}


def _record(result: AuditResult, estimate: Estimate) -> Record:
    """Every column that any table takes from an estimate."""
    is_sample = not result.cells.design.has_rates
    sampled = estimate.rows - estimate.flagged
    record = vars(estimate) | {
        "group": label_of(estimate, result),
        "attribute": next(iter(estimate.group), None),
        "sampled": sampled,
        "other_sampled": estimate.other_rows - estimate.other_flagged,
        "share_of_flagged": estimate.flagged / result.flagged,
        "share_of_sample": sampled / (result.rows - result.flagged) if is_sample else None,
    }
    if estimate.per_row:
        record["rows_per_person"] = estimate.per_row.rows_per_person
        record["other_rows_per_person"] = estimate.per_row.other_rows_per_person
        record["per_row_ratio"] = estimate.per_row.ratio
    if estimate.complement:
        record |= {f"complement_{key}": each for key, each in vars(estimate.complement).items()}
    if isinstance(estimate, Finding) and estimate.outcomes:
        record |= vars(estimate.outcomes)
    if isinstance(estimate, ValueEstimate) and estimate.against_reference:
        against = vars(estimate.against_reference)
        record |= {f"against_reference_{key}": against[key] for key in RATIO_AND_ENDS}
    return record
