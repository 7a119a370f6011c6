"""Which settings each page of a study shows. Any that is not placed here is folded under groups."""

from collections.abc import Iterable
from dataclasses import dataclass

from fairflag.app.drafts import WAYS, Draft, Place
from fairflag.app.sequels import name_of, sequel_of
from fairflag.settings.inputs import InputSettings
from fairflag.settings.kinds import FilePath
from fairflag.settings.plan_keys import CUTS

STEPS = {"table": "Table", "decision": "Decision", "groups": "Groups", "report": "Report"}

_TABLE = ("sheet", "where")
_DECISION = ("count", "favourable", "label")
_OF_THE_OUTCOME = ("positive", "metric", "negative")
_FOLDED_UNDER_DECISION = (
    *("blank_flag", "unit", "skip_changing", "cluster", "weight", "withheld"),
    *("population_sample", "flag_word", "row_word"),
)
_GROUPS = ("protected", "reference", "bins", "controls", "tolerance")
_NOT_SHARED = ("title", "each")  # A study has its own title, and only a part is repeated by place.


@dataclass(frozen=True)
class Screen:
    """One of the `STEPS`, or the page of the part at a `place`."""

    name: str
    main: tuple[str, ...] = ()
    folded: tuple[str, ...] = ()
    place: Place = None

    def __contains__(self, setting: str) -> bool:
        return setting in self.main or setting in self.folded


def step_screen(draft: Draft, name: str) -> Screen:
    reading = tuple(each for each in InputSettings.declared if each not in _TABLE)
    if name == "table":
        return Screen(name, _TABLE, reading)
    if name == "decision":
        own = [each for each in WAYS[draft.way] if each not in (*CUTS, "blank_flag")]
        cut = [draft.cut] if draft.way == "score" else []
        outcome = _OF_THE_OUTCOME if draft.typed("label") else ()
        main = (*own, *cut, *_DECISION, *outcome)
        return Screen(name, main, _apt(draft, _FOLDED_UNDER_DECISION))
    if name == "groups":
        placed = {*_TABLE, *reading, *_DECISION, *_OF_THE_OUTCOME, *_FOLDED_UNDER_DECISION}
        placed.update(_GROUPS, _NOT_SHARED, *WAYS.values())
        rest = (each for each in draft.declared() if each not in placed)
        return Screen(name, _GROUPS, tuple(sorted(rest, key=lambda each: each == "budget")))
    return Screen(name)


def part_screen(draft: Draft, place: int) -> Screen:
    """It leads with what this kind of part needs. A part never names a file of its own."""
    declared = draft.declared(place)
    offered = [name for name in declared if not isinstance(declared[name], FilePath)]
    offered = [name for name in offered if name != "title"]
    main = tuple(name for name in sequel_of(draft, place).main if name in offered)
    own = draft.plan.parts[place].keywords
    folded = sorted(
        (name for name in offered if name not in main), key=lambda name: name not in own
    )
    return Screen("part", main, _apt(draft, folded, place), place)


def exceptions_to(draft: Draft, screen: Screen) -> dict[str, list[str]]:
    """The parts that replace some of a step's settings with their own, by the setting."""
    exceptions: dict[str, list[str]] = {}
    for place, part in enumerate(draft.settled_plan.parts):
        for name in part.keywords:
            if screen.place is None and name in screen:
                exceptions.setdefault(name, []).append(name_of(draft, place))
    return exceptions


def _apt(draft: Draft, names: Iterable[str], place: Place = None) -> tuple[str, ...]:
    """Leave out the settings that are not given, and mean nothing without another that is not."""
    apt = []
    for name in names:
        setting = draft.declared(place)[name]
        reasons = filter(None, (name, setting.needs, setting.or_needs))
        if not setting.needs or any(draft.typed(each, place) for each in reasons):
            apt.append(name)
    return tuple(apt)
