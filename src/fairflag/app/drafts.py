"""A plan that is being written, with all else that was entered on the way."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from fairflag.app.tables import OpenTable
from fairflag.errors import Choice, InputError, Question
from fairflag.settings.commands import COMMANDS
from fairflag.settings.declaring import Setting
from fairflag.settings.files import value_of
from fairflag.settings.inputs import InputSettings
from fairflag.settings.kinds import Switch
from fairflag.settings.plan_keys import CUTS
from fairflag.settings.plans import Part, Plan

# The ways to say who was flagged, each with the settings that only it uses. The first names it.
WAYS = {
    "flag": ("flag", "flagged", "blank_flag"),
    "score": ("score", "top", "threshold", "above", "low_is_outlier"),
    "flagged_count": ("flagged_count",),
    "population": ("population", "population_count"),
}

Place = int | None  # That of a part in the plan, or None for the settings that all parts share.


class Change(NamedTuple):
    """One setting `before` and `after` an answer, in the part with this key or else at the top."""

    part_key: int | None
    name: str
    before: Any
    after: Any


class GivenAnswer(NamedTuple):
    question: str
    choice: str
    changes: tuple[Change, ...]


@dataclass(frozen=True)
class Draft:
    """Every edit makes a new draft. Its `plan` holds what was typed, and so may not be valid.

    Attributes
    ----------
    table
        None while a saved plan waits for its files.
    attached
        The other files that the plan names.
    part_keys
        For each part, a number that stays with it when others are removed.
    is_adding
        The last part is still being filled in, and does not yet belong to the study.
    is_saved
        It began as a saved plan, whose settings count as having been run.
    entries
        What was entered in fields that are no settings, such as a filter that is half written.
    set_aside
        The settings of other `WAYS`, which come back if their way is chosen again.
    refusals
        Why an upload or a join has just failed, by its field.
    """

    plan: Plan
    table: OpenTable | None = None
    attached: Mapping[str, OpenTable] = field(default_factory=dict)
    part_keys: tuple[int, ...] = (0,)
    is_adding: bool = False
    is_saved: bool = False
    entries: Mapping[str, Sequence[str]] = field(default_factory=dict)
    set_aside: Mapping[str, Any] = field(default_factory=dict)
    answers: tuple[GivenAnswer, ...] = ()
    refusals: Mapping[str, str] = field(default_factory=dict)

    @property
    def settled_plan(self) -> Plan:
        """The plan without a part that is still being added."""
        return replace(self.plan, parts=self.plan.parts[:-1]) if self.is_adding else self.plan

    @property
    def way(self) -> str:
        in_use = (way for way in WAYS if self.plan.keywords.get(way))
        return next(in_use, self.entry("way") or "flag")

    @property
    def cut(self) -> str:
        in_use = (cut for cut in CUTS if cut in self.plan.keywords)
        return next(in_use, self.entry("cut") or "top")

    def entry(self, name: str) -> str:
        return next(iter(self.entries.get(name, ())), "")

    def declared(self, place: Place = None) -> Mapping[str, Setting[Any, Any]]:
        command = "audit" if place is None else self.plan.parts[place].command
        return COMMANDS[command].keywords.declared

    def typed(self, name: str, place: Place = None) -> Any:
        """A setting as the plan has it for this place, valid or not."""
        shared = self.plan.keywords.get(name)
        if place is None:
            return shared
        part = self.plan.parts[place]
        if name in part.keywords:
            return part.keywords[name]
        with suppress(InputError):  # A part's own settings can displace shared ones.
            return self.plan.keywords_of(part).get(name)
        return shared

    def value(self, name: str, place: Place = None) -> Any:
        """A setting as its keyword takes it, or None if it is not given or cannot be read."""
        setting = self.declared(place)[name]
        typed = self.typed(name, place)
        if typed is not None and typed != "":
            with suppress(InputError):
                return value_of(setting, typed, setting.mention)
        return None

    def input_settings(self, place: Place = None) -> InputSettings:
        return InputSettings(**{name: self.value(name, place) for name in InputSettings.declared})

    def with_settings(self, changes: Mapping[str, Any], place: Place = None) -> "Draft":
        """An empty value removes a setting. A part keeps only what differs from the shared ones."""
        shared = self.plan.keywords
        keywords = dict(shared if place is None else self.plan.parts[place].keywords)
        for name, value in changes.items():
            setting = self.declared(place)[name]
            inherited = None if place is None else shared.get(name)
            if isinstance(setting, Switch):
                inherited = setting.on_in_commands if inherited is None else inherited
                value = bool(value)
            if value == inherited or (_is_empty(value) and _is_empty(inherited)):
                keywords.pop(name, None)
            elif _is_empty(value):
                keywords[name] = [] if setting.repeats else ""
            else:
                keywords[name] = value
        return self._with_keywords(keywords, place)

    def with_words(self, words: Mapping[str, Any], place: Place = None) -> "Draft":
        """Change the title, the comment and such of the study or of one part."""
        if place is None:
            return replace(self, plan=replace(self.plan, **words))
        parts = list(self.plan.parts)
        parts[place] = replace(parts[place], **words)
        return replace(self, plan=replace(self.plan, parts=tuple(parts)))

    def with_entries(self, entries: Mapping[str, Sequence[str]]) -> "Draft":
        return replace(self, entries={**self.entries, **entries})

    def with_way(self, way: str) -> "Draft":
        if way == self.way:
            return self
        leaving = {name: self.plan.keywords.get(name) for name in WAYS[self.way]}
        returning = {name: self.set_aside.get(name) for name in WAYS[way]}
        draft = self.with_settings(dict.fromkeys(leaving) | returning).with_entries({"way": [way]})
        return replace(draft, set_aside={**self.set_aside, **leaving})

    def with_new_part(self, part: Part, key: int) -> "Draft":
        """Begin a part, in place of any other that was begun."""
        plan = self.settled_plan
        keys = self.part_keys[: len(plan.parts)]
        longer = replace(plan, parts=(*plan.parts, part))
        return replace(self, plan=longer, part_keys=(*keys, key), is_adding=True)

    def without_part(self, place: int) -> "Draft":
        parts = list(self.plan.parts)
        keys = list(self.part_keys)
        is_adding = self.is_adding and place != len(parts) - 1
        del parts[place], keys[place]
        plan = replace(self.plan, parts=tuple(parts))
        return replace(self, plan=plan, part_keys=tuple(keys), is_adding=is_adding)

    def answered(self, question: Question, choice: Choice) -> "Draft":
        after = replace(self, plan=self.plan.answered(question, choice))
        changes = []
        for key in (None, *self.part_keys):
            for name in choice.settings:
                change = Change(key, name, self._own(key).get(name), after._own(key).get(name))
                if change.before != change.after:
                    changes.append(change)
        answer = GivenAnswer(question.text, choice.text, tuple(changes))
        return replace(after, answers=(*self.answers, answer))

    def holds(self, answer: GivenAnswer) -> bool:
        """Whether any of an answer's settings is still in the plan."""
        return any(
            self._undone(change) != self._own(change.part_key).get(change.name)
            for change in answer.changes
        )

    def without_answer(self, answer: GivenAnswer) -> "Draft":
        """Take an answer back, and leave all that was entered since."""
        draft = replace(self, answers=tuple(each for each in self.answers if each is not answer))
        for change in answer.changes:
            if change.part_key is None or change.part_key in self.part_keys:
                keywords = {**draft._own(change.part_key), change.name: self._undone(change)}
                given = {name: value for name, value in keywords.items() if value is not None}
                draft = draft._with_keywords(given, self._place_of(change.part_key))
        return draft

    def _undone(self, change: Change) -> Any:
        now = self._own(change.part_key).get(change.name)
        if now == change.after:
            return change.before
        if isinstance(now, list) and isinstance(change.after, list):
            added = [item for item in change.after if item not in (change.before or ())]
            return [item for item in now if item not in added] or None
        return now

    def _place_of(self, part_key: int | None) -> Place:
        return None if part_key is None else self.part_keys.index(part_key)

    def _own(self, part_key: int | None) -> Mapping[str, Any]:
        if part_key is None:
            return self.plan.keywords
        parts = dict(zip(self.part_keys, self.plan.parts, strict=True))
        return parts[part_key].keywords if part_key in parts else {}

    def _with_keywords(self, keywords: Mapping[str, Any], place: Place) -> "Draft":
        return self.with_words({"keywords": keywords}, place)


def _is_empty(value: Any) -> bool:
    """Nought and False are values."""
    return value is None or (isinstance(value, str | list | tuple | Mapping) and not value)
