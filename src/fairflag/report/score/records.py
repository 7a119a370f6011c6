"""A score's tables as plain records, unrounded, for data frames."""

from typing import Any, get_args

from fairflag.arguments import check_choice
from fairflag.report.audit.records import Record
from fairflag.report.score.view import attribute_of
from fairflag.score_auditing.result import ScoreAudit, ScoreTableName


def score_records(result: ScoreAudit, table: str) -> list[Record]:
    check_choice("table", table, get_args(ScoreTableName))
    if table == "gaps":
        records = []
        for gap in result.gaps:
            name = attribute_of(gap)
            sides = {
                "attribute": name,
                "value": gap.group[name][0],
                "against": gap.against[name][0],
            }
            records += [sides | {"threshold": cut.threshold} | _flat(cut) for cut in gap.by_cut]
        return records
    by_attribute: Any = result.values if table == "values" else result.auc
    if table == "calibration":
        by_attribute = {line.attribute: line.pairs for line in result.calibration}
    return [
        {"attribute": name, "value": each.value} | _flat(each)
        for name, lines in by_attribute.items()
        for each in lines
    ]


def _flat(figures: object) -> Record:
    """The fields that hold one plain value."""
    return {
        name: value for name, value in vars(figures).items() if name not in ("complement", "tail")
    }
