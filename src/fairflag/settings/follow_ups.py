"""The settings of `explain` and `trend`, beside those of the audit that they start from."""

from fairflag.errors import mention
from fairflag.settings.auditing import AuditSettings
from fairflag.settings.kinds import ColumnName, ColumnNames, FileOrObject, Switch, ValuesByColumn
from fairflag.settings.roles import By, parse_by
from fairflag.settings.training import FeatureSettings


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
