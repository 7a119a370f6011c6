"""The parts that can be added to a study, each as the question that it answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fairflag.app.drafts import Draft
from fairflag.settings.commands import PART_COMMANDS
from fairflag.settings.plans import Part


@dataclass(frozen=True)
class Sequel:
    """A part that runs `command`. Its page leads with the `main` settings, and one is `required`.

    One that `needs_rows` trains on single people, and so is not offered for a table of counts.
    """

    title: str
    purpose: str
    command: str
    main: tuple[str, ...]
    required: str = ""
    needs_rows: bool = False


_SEQUELS = {
    "why": Sequel("Why?", "Test whether other facts account for a gap.", "explain", ("features",)),
    "time": Sequel("Over time", "See if the gaps widen or narrow.", "trend", ("by",), "by"),
    "places": Sequel(
        "Place by place", "Repeat the audit in each office or area.", "audit", ("each",), "each"
    ),
    "cuts": Sequel(
        "The score at every cut",
        "Audit a score, wherever it is cut.",
        "audit-score",
        ("score", "label", "positive"),
        "score",
    ),
    "descriptors": Sequel(
        "Descriptors",
        "Find the shortest description of those who were flagged.",
        "descriptor",
        ("alpha", "beta"),
    ),
    "detectors": Sequel(
        "Fairer detectors",
        "Train detectors that flag more evenly, and see what that costs.",
        "compare",
        ("score", "contamination", "methods", "label", "positive", "features"),
        needs_rows=True,
    ),
    "decision": Sequel(
        "Another decision",
        "Audit a later stage, or some of the rows.",
        "audit",
        ("flag", "flagged", "where"),
    ),
}
SEQUELS = {key: sequel for key, sequel in _SEQUELS.items() if sequel.command in PART_COMMANDS}
PLAIN_AUDIT = Sequel("The audit", "Find the groups that are flagged too often.", "audit", ())


def sequels_for(draft: Draft) -> dict[str, Sequel]:
    is_of_counts = any(map(draft.typed, ("count", "population")))
    return {key: each for key, each in SEQUELS.items() if not (each.needs_rows and is_of_counts)}


def sequel_of(draft: Draft, place: int) -> Sequel:
    """What kind of part this is. That of a saved plan is told from its settings."""
    part = draft.plan.parts[place]
    if key := draft.entry(f"sequel-{draft.part_keys[place]}"):
        return SEQUELS[key]
    if part.command == "audit" and not draft.typed("each", place):
        return SEQUELS["decision"] if "flag" in part.keywords else PLAIN_AUDIT
    alike = (sequel for sequel in SEQUELS.values() if sequel.command == part.command)
    return next(alike, Sequel(part.command.capitalize(), "", part.command, ()))


def name_of(draft: Draft, place: int) -> str:
    return draft.plan.parts[place].title or sequel_of(draft, place).title


def with_sequel(draft: Draft, key: str, part_key: int) -> Draft:
    """Begin a part of this kind, or go on with the one that was begun."""
    sequel = SEQUELS[key]
    if draft.is_adding and sequel_of(draft, len(draft.plan.parts) - 1) is sequel:
        return draft
    title = sequel.title if sequel.command == "audit" else ""  # Others have a name of their own.
    part = Part(sequel.command, title, keywords=_first_settings(sequel, draft.plan.keywords))
    return draft.with_new_part(part, part_key).with_entries({f"sequel-{part_key}": [key]})


def _first_settings(sequel: Sequel, shared: Mapping[str, Any]) -> dict[str, Any]:
    if sequel.command != "compare":
        return {}
    keywords: dict[str, Any] = {"methods": ["rescorer"]}  # It needs no extra.
    if flag := shared.get("flag"):  # Decisions cannot be evened out, and must not be learnt from.
        keywords |= {"flag": [], "flagged": [], "ignore": [flag]}
    return keywords
