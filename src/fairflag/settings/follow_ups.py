"""The settings of `audit-score`, `explain` and `trend`, beside those of the audit that they use."""

from fairflag.errors import InputError, mention
from fairflag.settings.auditing import AuditSettings
from fairflag.settings.kinds import (
    ColumnName,
    ColumnNames,
    ColumnOrArray,
    FileOrObject,
    Switch,
    ValuesByColumn,
)
from fairflag.settings.roles import By, parse_by
from fairflag.settings.training import FeatureSettings


class AuditScoreSettings(AuditSettings):
    score: ColumnOrArray = ColumnOrArray(
        "A risk score, or an amount such as a price. It needs no cut. One that is given, as by "
        f"{mention('top')}, is audited among the others.",
        main=True,
        way_to=AuditSettings.score.way_to,
        required=f"Name the column of scores, with {mention('score')}.",
    )

    @property
    def takes_every_cut(self) -> bool:
        return True

    def check(self) -> None:
        super().check()
        if self.withheld:
            raise InputError(
                f"{mention('withheld')} needs one cut, since a withheld count would blur every "
                f"cut, mean and median. Use audit, with {mention('threshold')}."
            )
        if self.metric == "false-discovery-rate":
            raise InputError(
                f"{mention('metric', self.metric)} counts other people at each cut. Leave it out: "
                f"with {mention('label')}, the test of calibration answers the same question."
            )


class ExplainSettings(AuditSettings, FeatureSettings):
    group: ValuesByColumn = ValuesByColumn(
        f"Explain only this group, such as {mention('group', {'race': 'Black'})}."
    )
    against: ValuesByColumn = ValuesByColumn(
        "The value to compare that group with, if not its attribute's reference.", needs="group"
    )
    against_rest: Switch = Switch(
        "Compare values with everyone else, and not with their reference.",
        conflicts={"against": "Each says who is on the other side."},
    )
    features: ColumnNames = ColumnNames(
        "The columns to adjust for. Name only what was known before the decision. With none, the "
        "candidates are listed."
    )
    model: FileOrObject = FileOrObject(
        "A saved detector, whose scores are shared out in place of a surrogate's.", is_input=True
    )


class TrendSettings(AuditSettings):
    by: ColumnName = ColumnName(
        "A column of periods, or of dates with a unit, such as date:month. The units are day, "
        "week, month, quarter and year. Add :dmy, :mdy or :ymd if dates could be read both ways. "
        "model:old,new puts labels in order.",
        takes="COLUMN[:UNIT]",
        main=True,
        required=f"Name the column of periods, as in {mention('by', 'date:month')}.",
    )
    cut_each_period: Switch = Switch(
        f"Flag the {mention('top')} scores of each period, and not of the whole history.",
        needs="top",
        always_recorded=True,
    )

    @property
    def periods(self) -> By:
        return parse_by(self.by or "")._replace(cut_each=self.cut_each_period)
