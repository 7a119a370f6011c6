"""Make each setting's field from its declaration and from the table's columns."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from fairflag.app.checking import Check
from fairflag.app.drafts import Draft, Place
from fairflag.app.labels import choice_label, field_label, help_of, unset_label
from fairflag.columns.answers import answer_key, read_truth
from fairflag.errors import InputError
from fairflag.modelling.methods import METHODS
from fairflag.naming import Naming
from fairflag.settings import kinds
from fairflag.settings.declaring import Setting
from fairflag.settings.inputs import InputSettings
from fairflag.settings.roles import parse_by
from fairflag.studies.overview import ColumnOverview
from fairflag.text import counted, fold

Widget = Literal["text", "lines", "switch", "select", "ticks"]

# These settings list values of the column that another one names.
_VALUES_OF = {"flagged": "flag", "positive": "label", "negative": "label"}
_YES_BY_DEFAULT = ("flagged", "positive")
_VALUES_IN_SUMMARY = 3
_DECISION = ("flag", "count", "flagged_count")
# For each of these settings, the roles whose columns it leaves out.
_NOT_OFFERED = {
    "protected": _DECISION,
    "controls": (*_DECISION, "protected"),
    "features": (*_DECISION, "protected", "score", "label"),
}
_USE_OF_GROUPS = {
    "never": "Ignores groups",
    "in training": "Uses groups in training only",
    "inferred": "Infers groups when it scores",
    "when scoring": "Reads groups when it scores",
}


class Option(NamedTuple):
    value: str
    label: str
    note: str = ""


@dataclass(frozen=True)
class Field:
    """A setting as a page shows it. `texts` are what the browser sends back if it is left alone.

    The `options` of some are the values of a `column`.
    """

    name: str
    label: str
    help: str
    widget: Widget
    texts: tuple[str, ...]
    options: tuple[Option, ...] = ()
    placeholder: str = ""
    column: str = ""


@dataclass(frozen=True)
class SettingsForm:
    """The fields of a draft's shared settings, or of those of the part at a `place`."""

    draft: Draft
    check: Check
    place: Place = None

    @property
    def columns(self) -> Sequence[ColumnOverview]:
        return self.check.table.columns if self.check.table else ()

    def field(self, name: str) -> Field:
        setting = self.draft.declared(self.place)[name]
        value = self.draft.value(name, self.place)
        typed = self.draft.typed(name, self.place)
        texts = () if typed in (None, "") else tuple(setting.to_text(typed))
        field = Field(name, field_label(name), help_of(setting), "text", texts)
        if isinstance(setting, kinds.Switch):
            return replace(field, widget="switch", texts=("on",) if value else ())
        if name in _VALUES_OF and isinstance(self.draft.value(_VALUES_OF[name], self.place), str):
            return self._values_field(field, value or ())
        if name == "methods":
            methods = (
                Option(each.name, each.title, _USE_OF_GROUPS[each.uses_groups])
                for each in METHODS.values()
            )
            return _choosing(field, "ticks", methods, value or ())
        if isinstance(setting, kinds.ColumnNames) and name != "names":
            return _choosing(field, "ticks", map(_column_option, self._free(name)), value or ())
        if (options := self._options(setting)) is not None:
            chosen = [parse_by(value).column] if name == "by" and value else texts
            return _choosing(field, "select", options, chosen or [str(setting.default or "")])
        if setting.repeats and name != "names":
            return replace(field, widget="lines")
        return replace(field, placeholder="" if setting.repeats else _default_text(setting))

    def entry_for(self, name: str, column: str) -> str:
        """What a setting such as `reference` or `bins` has for one column, as text."""
        entries = self.draft.value(name, self.place) or {}
        return next((str(entries[key]) for key in entries if fold(key) == fold(column)), "")

    def references(self, column: ColumnOverview) -> Field:
        """The values that an attribute's others can be shown against, once it is cut."""
        groups = self.check.counts.groups if self.check.counts else {}
        is_cut = column.kind in ("number", "date")
        listed = () if is_cut else (value for value, _ in column.commonest)
        values = next((groups[name] for name in groups if fold(name) == fold(column.name)), listed)
        options = [Option("", "Let fairflag choose")]
        naming = self.check.counts.naming if self.check.counts else Naming()
        for value in filter(None, values):
            [label] = naming.values(column.name, [value])
            options.append(Option(value, str(label)))
        field = Field("reference", field_label("reference"), "", "select", ())
        return _choosing(field, "select", options, [self.entry_for("reference", column.name)])

    def _free(self, name: str) -> list[ColumnOverview]:
        """The columns on offer. A decision is no attribute, and no reason for itself."""
        if name == "score":
            return [column for column in self.columns if column.kind == "number"]
        shared = self.draft.plan.keywords
        taken = [kinds.as_list(shared.get(role)) for role in _NOT_OFFERED.get(name, ())]
        folded = {fold(str(column)) for columns in taken for column in columns}
        return [column for column in self.columns if fold(column.name) not in folded]

    def _options(self, setting: Setting[Any, Any]) -> list[Option] | None:
        """What can be picked, for a setting that takes one of a list."""
        unset = Option("", unset_label(setting.name))
        if isinstance(setting, kinds.OneOf):
            choices = [Option(choice, choice_label(choice)) for choice in setting.choices]
            return choices if setting.default else [unset, *choices]
        if isinstance(setting, kinds.DecimalMark):
            return [unset, Option("point", "A point: 1.25"), Option("comma", "A comma: 1,25")]
        if setting.name == "sheet":
            return [unset, *(Option(name, name) for name in self.sheets)]
        if isinstance(setting, kinds.ColumnName | kinds.ColumnOrArray):
            columns = self._of_residents() if setting.name == "population_count" else self.columns
            return [unset, *map(_column_option, columns)]
        return None

    @property
    def sheets(self) -> list[str]:
        with suppress(InputError):
            if self.draft.table:
                return self.draft.table.sheet_names(self.draft.input_settings(self.place))
        return []

    def _of_residents(self) -> Sequence[ColumnOverview]:
        residents = self.draft.attached.get(self.draft.value("population", self.place))
        with suppress(InputError):
            if residents:
                return residents.overview(InputSettings()).columns
        return ()

    def _values_field(self, field: Field, chosen: Sequence[str]) -> Field:
        name = self.draft.value(_VALUES_OF[field.name], self.place)
        column = None
        with suppress(InputError):
            assert self.draft.table is not None
            column = self.draft.table.whole_column(self.draft.input_settings(self.place), name)
        if not column:
            return _choosing(replace(field, column=name), "ticks", (), chosen)
        counts = [*column.commonest, *([("", column.missing)] if column.missing else [])]
        is_whole = column.distinct == len(column.commonest)
        options = [
            Option(value, value or "(empty)", counted(count, "row") if is_whole else "")
            for value, count in counts
        ]
        if not chosen and field.name in _YES_BY_DEFAULT and column.kind == "yes or no":
            chosen = [option.value for option in options if read_truth(option.value)]
        spelling = {answer_key(option.value): option.value for option in options}
        chosen = [spelling.get(answer_key(value), value) for value in chosen]
        if not is_whole:
            field = replace(field, help="The column has many values. These are the commonest.")
        return _choosing(replace(field, column=name), "ticks", options, chosen)


def _choosing(field: Field, widget: Widget, options: Iterable[Option], chosen: Any) -> Field:
    """What was chosen stays on offer although the table lacks it, so that it is not lost."""
    offered = list(options)
    spelling = {fold(option.value): option.value for option in offered}
    exact = {option.value for option in offered}
    texts = [text if text in exact else spelling.get(fold(text), text) for text in chosen]
    offered += [Option(text, text) for text in texts if text not in exact]
    return replace(field, widget=widget, options=tuple(offered), texts=tuple(texts))


def _column_option(column: ColumnOverview) -> Option:
    return Option(column.name, column.name, _summary(column))


def _summary(column: ColumnOverview) -> str:
    """A few words by which to know a column, such as its first values."""
    if column.kind in ("category", "yes or no") or column.distinct <= _VALUES_IN_SUMMARY:
        values = [value for value, _ in column.commonest[:_VALUES_IN_SUMMARY]]
        others = column.distinct - len(values)
        return ", ".join(values) + (f" and {others:,} more" if others else "") or column.kind
    if column.extremes:
        return " to ".join(column.extremes)
    return f"{column.kind}, {counted(column.distinct, 'value')}"


def _default_text(setting: Setting[Any, Any]) -> str:
    return "" if setting.default is None else str(setting.default)
