"""The table page's own edits: filters, joined columns, and the names of a column's values."""

from dataclasses import dataclass

from fairflag.app.drafts import Draft
from fairflag.app.editing import Sent
from fairflag.errors import InputError
from fairflag.settings.conditions import condition_text, parse_conditions
from fairflag.settings.kinds import as_list
from fairflag.studies.overview import ColumnOverview, TableOverview
from fairflag.studies.recoding import Recoding, before_recoding, joining_rules, without_column
from fairflag.tabulation.selection import SIGNS_IN_WORDS
from fairflag.text import fold

EMPTY = "(empty)"  # How a filter's list of values offers a gap.


def filters_in_words(draft: Draft) -> list[str]:
    """Each condition of `where`, or its own text if it cannot be read."""
    sentences = []
    for text in as_list(draft.value("where")):
        try:
            [(column, sign, [value])] = parse_conditions([text])
            sentences.append(f"{column} {SIGNS_IN_WORDS[sign]} {value or 'empty'}")
        except InputError:
            sentences.append(text)
    return sentences


def with_filter(draft: Draft) -> Draft:
    """Add the filter that has been entered, if it is whole."""
    column = draft.entry("filter-column")
    sign = draft.entry("filter-sign")
    value = draft.entry("filter-value").strip()
    if not (column and sign in SIGNS_IN_WORDS and value):
        return draft
    condition = condition_text(column, sign, "" if value == EMPTY else value)
    conditions = dict.fromkeys([*as_list(draft.value("where")), condition])
    cleared: dict[str, list[str]] = {"filter-column": [], "filter-sign": [], "filter-value": []}
    return draft.with_settings({"where": list(conditions)}).with_entries(cleared)


def without_filter(draft: Draft, place: int) -> Draft:
    conditions = as_list(draft.value("where"))
    return draft.with_settings({"where": conditions[:place] + conditions[place + 1 :]})


def with_joined_columns(draft: Draft) -> Draft:
    assert draft.table is not None
    name = draft.entry("join-name").strip()
    columns = draft.entries.get("join-columns", ())
    settings = draft.input_settings()
    rules = joining_rules(draft.table.files, settings, name, columns)
    draft = draft.with_settings({"derive": [*settings.derive, *rules]})
    return draft.with_entries({"join-name": [], "join-columns": []})


@dataclass(frozen=True)
class ColumnPage:
    """A `column` of the `table` as it is before its `recoding`, and the `label` that it has."""

    table: TableOverview
    column: ColumnOverview
    recoding: Recoding
    label: str
    has_other_rules: bool

    @classmethod
    def of(cls, draft: Draft, name: str) -> "ColumnPage | None":
        assert draft.table is not None
        try:
            settings = before_recoding(draft.input_settings(), name)
            table = draft.table.overview(settings)
        except InputError:
            return None
        column = table.column(name)
        if column is None:
            return None
        values = [value for value, _ in column.commonest]
        recoding = Recoding.read(column.name, values, _recoding_settings(draft))
        labels = draft.value("column_labels") or {}
        label = next((labels[key] for key in labels if fold(key) == fold(name)), "")
        has_other_rules = len(without_column(settings.derive, name)) < len(settings.derive)
        return cls(table, column, recoding, label, has_other_rules)

    def edited(self, draft: Draft, sent: Sent) -> Draft:
        column = self.column.name
        values = [value for value, _ in self.column.commonest]
        typed = zip(values, sent.getlist("new-name"), strict=False)
        names = {value: name.strip() for value, name in typed if name.strip()}
        ticked = sent.getlist("is-missing")
        missing = [value for place, value in enumerate(values) if str(place) in ticked]
        changes = Recoding(column, names, missing).applied_to(_recoding_settings(draft), values)

        labels = draft.value("column_labels") or {}
        labels = {key: label for key, label in labels.items() if fold(key) != fold(column)}
        if label := sent.get("column-label", "").strip():
            labels[column] = label
        return draft.with_settings({**changes, "column_labels": labels})

    def without_rules(self, draft: Draft) -> Draft:
        rules = without_column(as_list(draft.value("derive")), self.column.name)
        return draft.with_settings({"derive": rules})


def _recoding_settings(draft: Draft) -> dict[str, object]:
    values = {name: draft.value(name) for name in ("derive", "missing", "value_labels")}
    return {name: value for name, value in values.items() if value}
