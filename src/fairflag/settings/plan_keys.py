"""Which keys a plan and its parts may have, and how their values become keywords."""

from collections.abc import Collection, Mapping
from typing import Any

from fairflag.arguments import check_choice
from fairflag.errors import InputError, mention
from fairflag.settings.commands import COMMANDS, PART_COMMANDS
from fairflag.settings.declaring import Setting, nearest_hint
from fairflag.settings.files import settings_by_key, value_of
from fairflag.settings.kinds import FileOrObject, as_list
from fairflag.settings.outputs import GATES
from fairflag.text import fold

# These say what a row stands for. A part that passed over one would count the wrong people.
NEVER_SKIPPED = (
    "count",
    "flagged_count",
    "unit",
    "cluster",
    "weight",
    "withheld",
    "population",
    "population_sample",
)
# These say how files become a table. Only another sheet may make another table.
ALIKE_IN_ALL_PARTS = ("encoding", "names", "skip_files")
# These have an entry for each of some columns, which need not all be in every part.
BY_COLUMN = ("reference", "bins")
CUTS = ("top", "threshold", "above")  # The ways to turn a score into flags.
# Of what a command does with its result, only these make sense for one part of a document.
_PART_OUTPUTS = ("descriptors", "fail_on")
_NOT_FOR_PARTS = ("title", "export")


def shared_keys() -> dict[str, Setting[Any, Any]]:
    """Every key that may stand at the top. A settings file's are among them."""
    commands = (COMMANDS[name] for name in reversed(PART_COMMANDS))
    return {key: each for command in commands for key, each in settings_by_key(command).items()}


def keys_of(command: str) -> set[str]:
    outputs = COMMANDS[command].outputs.declared.keys() & _PART_OUTPUTS
    return {*COMMANDS[command].keywords.declared, *outputs} - {*_NOT_FOR_PARTS}


def by_own_names(
    table: Mapping[str, Any], known: Mapping[str, Setting[Any, Any]]
) -> dict[str, Any]:
    """A setting may have other spellings than its name."""
    return {known[key].name if key in known else key: value for key, value in table.items()}


def check_keys(keywords: Mapping[str, Any], known: Collection[str], command: str = "") -> None:
    own = ("title", "comment", "command") if command else ("title", "author", "date", "data")
    for key, value in keywords.items():
        is_taken_back = key in NEVER_SKIPPED and not value
        if key not in known and not is_taken_back:
            if key in (*shared_keys(), "data", "author", "date"):
                raise InputError(f"A part that runs {command} takes no {mention(key)}.")
            raise InputError(
                f"Unknown key {key!r}. {nearest_hint(key, sorted({*known, *own, 'part'}))}"
            )
    for gate in as_list(keywords.get("fail_on") or None):
        check_choice(mention("fail_on"), gate, COMMANDS[command].gates if command else GATES)
    if not isinstance(keywords.get("descriptors", False), bool):
        raise InputError(f"{mention('descriptors')} must be true or false.")


def as_typed(
    keywords: Mapping[str, Any], declared: Mapping[str, Setting[Any, Any]]
) -> dict[str, Any]:
    """The values that a command takes, as if typed. An empty one takes a setting back, as None."""
    values: dict[str, Any] = {}
    for name, value in keywords.items():
        setting = declared.get(name)
        if setting is None or name == "export":
            continue
        is_object = isinstance(setting, FileOrObject) and not isinstance(value, str)
        if value is None or (isinstance(value, str) and not value and not setting.repeats):
            values[name] = None
        elif is_object:
            values[name] = value
        else:
            values[name] = value_of(setting, value, setting.mention)
    return values


def share_to_flag(shared: Mapping[str, Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The plan's cut of its score, for a comparison with these `keywords` of the same score.

    At its own default share, it would judge another system than the plan's other parts do.
    """
    declared = COMMANDS["audit"].keywords.declared
    roles = as_typed(shared, {name: declared[name] for name in ("score", *CUTS)})
    cut = next((name for name in CUTS if roles.get(name) is not None), None)
    compared = {fold(column) for column in as_list(keywords.get("score"))}
    if (
        cut is None
        or keywords.get("contamination")
        or fold(roles.get("score") or "") not in compared
    ):
        return {}
    if cut == "top" and (top := declared[cut].check(roles[cut])).endswith("%"):
        return as_typed({"contamination": top}, COMMANDS["compare"].keywords.declared)
    raise InputError(
        "A comparison flags a share of the rows, so it cannot cut the score as the study does. "
        f"Give the share that is flagged now, as in {mention('contamination', '10%')}."
    )


def grouping_columns(*all_keywords: Mapping[str, Any]) -> set[str]:
    """The columns, folded, by which any of these settings divide people."""
    declared = COMMANDS["audit"].keywords.declared
    roles = {name: declared[name] for name in ("protected", "controls", "each")}
    values = (value for keywords in all_keywords for value in as_typed(keywords, roles).values())
    return {fold(column) for value in values for column in as_list(value)}
