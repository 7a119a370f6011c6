"""Turn what a page sends into the next draft. Whatever was typed is kept, valid or not."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from werkzeug.datastructures import MultiDict

from fairflag.app.checking import Check, check_draft
from fairflag.app.drafts import WAYS, Draft, Place
from fairflag.app.fields import Field, SettingsForm
from fairflag.app.screens import Screen
from fairflag.errors import InputError
from fairflag.settings.declaring import Setting
from fairflag.settings.kinds import FilePath, Switch, as_list
from fairflag.settings.plan_keys import CUTS
from fairflag.settings.roles import By, parse_by
from fairflag.text import fold

Sent = MultiDict[str, str]

PERIOD_UNITS = ("day", "week", "month", "quarter", "year")
ENTRIES = ("filter-column", "filter-sign", "filter-value", "join-columns", "join-name")
# These say something about one column, and would mislead if they stayed on for another.
_GO_WITH = {"flag": ("flagged", "blank_flag"), "label": ("positive", "negative")}


def edited(draft: Draft, screen: Screen, sent: Sent) -> Draft:
    """The draft with each field that the page says was `shown`."""
    shown = sent.getlist("shown")
    place = screen.place
    declared = draft.declared(place)
    form = SettingsForm(draft, check_draft(draft, place), place)
    changes: dict[str, Any] = {}
    for name in shown:
        if name in declared and not isinstance(declared[name], FilePath):
            changes |= _change_in(form.field(name), declared[name], sent)
    if "by" in shown:
        changes["by"] = _periods(draft, form.check, sent, place)
    draft = draft.with_settings(_with_followers(changes, draft, place), place)

    draft = draft.with_entries({name: sent.getlist(name) for name in ENTRIES if name in shown})
    if "words" in shown:
        draft = _with_words(draft, sent, place)
    if screen.name == "groups":
        draft = _with_entries_by_column(draft, sent)
    if screen.name == "decision":
        draft = _with_decision(draft, sent)
    return draft


def _change_in(field: Field, setting: Setting[Any, Any], sent: Sent) -> dict[str, Any]:
    """Nothing, if the field was left alone. A saved plan then keeps its own spelling."""
    texts = sent.getlist(field.name)
    if sent.get(f"{field.name}-column", "") != field.column:
        return {}  # These are the ticks of a column that has since been replaced.
    if field.widget == "lines":
        texts = "\n".join(texts).splitlines()
    if field.widget in ("lines", "text"):
        texts = [text.strip() for text in texts if text.strip()]
    if sorted(map(_one_line, texts)) == sorted(map(_one_line, field.texts)):
        return {}

    if isinstance(setting, Switch):
        return {field.name: bool(texts)}
    if field.widget == "ticks":
        return {field.name: texts}
    if texts in ([], [""], [setting.default]):
        return {field.name: None}
    with suppress(InputError):
        return {field.name: setting.from_text(texts)}
    return {field.name: texts}  # The plan reads these as typed, and says what is wrong.


def _one_line(text: str) -> str:
    """A browser sends each line break as two characters."""
    return " ".join(text.splitlines())


def _with_followers(changes: dict[str, Any], draft: Draft, place: Place) -> dict[str, Any]:
    declared = draft.declared(place)
    followers = [name for leader in changes for name in _GO_WITH.get(leader, ())]
    if "label" in changes and not changes["label"]:
        followers.append("metric")
    return changes | {name: None for name in followers if name in declared}


def _periods(draft: Draft, check: Check, sent: Sent, place: Place) -> str:
    """An answer may have added an order to `by`, which stays while its column does."""
    earlier = parse_by(draft.value("by", place) or "")
    column = sent.get("by", "")
    unit = sent.get("by-unit", "")
    if fold(column) == fold(earlier.column):
        return str(earlier if unit == earlier.unit else By(column, unit, unit and earlier.written))
    described = check.table and check.table.column(column)
    return str(By(column, "month" if described and described.kind == "date" else ""))


def _with_words(draft: Draft, sent: Sent, place: Place) -> Draft:
    names = ("title", "comment") if place is not None else ("title", "author", "date", "comment")
    words = {name: "\n".join(sent.get(name, "").splitlines()).strip() for name in names}
    return draft.with_words(words, place)


def _with_entries_by_column(draft: Draft, sent: Sent) -> Draft:
    """Each attribute has a reference and cuts of its own, which go when it is unticked."""
    attributes = as_list(draft.value("protected"))
    in_use = {"reference": attributes, "bins": [*attributes, *as_list(draft.value("controls"))]}
    changes = {}
    for name, columns in in_use.items():
        earlier = draft.value(name) or {}
        entries = dict(zip(sent.getlist(f"{name}-for"), sent.getlist(name), strict=False))
        kept = _entries_kept(earlier, entries, columns)
        if kept != earlier:
            changes[name] = kept
    return draft.with_settings(changes)


def _entries_kept(
    earlier: Mapping[str, str], entries: Mapping[str, str], columns: Sequence[str]
) -> dict[str, str]:
    """An entry whose field was not on the page stays, since a part may use its column."""
    on_the_page = set(map(fold, entries))
    kept = {column: text for column, text in earlier.items() if fold(column) not in on_the_page}
    for column, text in entries.items():
        if text.strip() and fold(column) in map(fold, columns):
            kept[column] = text.strip()
    return kept


def _with_decision(draft: Draft, sent: Sent) -> Draft:
    cut = sent.get("cut")
    if cut in CUTS:
        typed = sent.get("cut-value", "").strip()
        changes = dict.fromkeys(CUTS) | {cut: typed}
        is_unchanged = cut == draft.cut and typed == str(draft.typed(cut))
        draft = draft if is_unchanged else draft.with_settings(changes)
        draft = draft.with_entries({"cut": [cut]})
    way = sent.get("way")
    return draft.with_way(way) if way in WAYS else draft
