"""The settings of an audit, which `explain` and `trend` take too."""

from fairflag.arguments import CONFIDENCE, MIN_GROUP, TOLERANCE, check_confidence, check_tolerance
from fairflag.errors import mention
from fairflag.settings.declaring import Settings
from fairflag.settings.kinds import (
    ByColumn,
    ColumnName,
    FreeText,
    LabelsByColumn,
    RealNumber,
    Switch,
    WholeNumber,
)
from fairflag.settings.roles import Roles


class SeedSettings(Settings):
    seed: WholeNumber[int] = WholeNumber(
        "Fixes all that is random. The same data, settings and seed give the same result.",
        least=0,
        default=0,
        always_recorded=True,
    )


class EvidenceSettings(Settings):
    """How much evidence a statement needs."""

    confidence: RealNumber[float] = RealNumber(
        "From 0.5 to 0.999. At 0.95, flags that fall at random give a finding in at most 5% of "
        "audits.",
        check_confidence,
        default=CONFIDENCE,
        always_recorded=True,
    )
    min_group: WholeNumber[int] = WholeNumber(
        "A comparison is assessed only if each side has at least this many people.",
        least=1,
        most=10**9,
        default=MIN_GROUP,
        always_recorded=True,
    )


class HidingSettings(Settings):
    hide_under: WholeNumber[int | None] = WholeNumber(
        "The smallest group whose flags a reader is shown, or could work out. It is "
        f"{mention('min_group')} unless given, and changes no figure.",
        least=1,
        most=10**9,
    )


class NamingSettings(Settings):
    """The user's own words for a report. No figure depends on them."""

    title: FreeText = FreeText("The report's title.")
    flag_word: FreeText = FreeText('What to say for "flagged", such as frisked.', takes="WORD")
    row_word: FreeText = FreeText('What to say for "people", such as stops.', takes="WORD")
    column_labels: LabelsByColumn = LabelsByColumn(
        f"What to call a column, such as {mention('column_labels', {'X2': 'sex'})}.",
        takes="COLUMN=LABEL",
    )
    value_labels: LabelsByColumn = LabelsByColumn(
        f"What to call a code, such as {mention('value_labels', {'X2': {'1': 'male'}})}.",
        takes="COLUMN=VALUE=LABEL",
    )


class TabulateSettings(Roles, EvidenceSettings):
    """The roles, and the evidence that it takes to split a range within which flags differ."""


class AuditSettings(TabulateSettings, SeedSettings, HidingSettings, NamingSettings):
    reference: ByColumn = ByColumn(
        "The value that an attribute's others are shown against, such as "
        f"{mention('reference', {'race': 'White'})}. It never changes the verdict."
    )
    favourable: Switch = Switch(
        "The flag is a good outcome, such as a job, so the burdened are those who get fewer."
    )
    tolerance: RealNumber[float] = RealNumber(
        "The highest acceptable ratio between two rates of being flagged, or of not being flagged.",
        check_tolerance,
        takes="RATIO",
        default=TOLERANCE,
        always_recorded=True,
    )
    budget: WholeNumber[int | None] = WholeNumber(
        "Try to prove which group differs most sharply of all, with so many visits of a cell. "
        "No verdict rests on that.",
        least=0,
        most=10**18,
    )


class AuditCommandSettings(AuditSettings):
    """Those of `audit` itself, which the commands that follow from it do not take."""

    each: ColumnName = ColumnName(
        "Repeat the audit within each value of this column, under one error rate."
    )

    @property
    def parts_column(self) -> str | None:
        return self.each
