"""The settings file: TOML whose keys are a command's settings."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

from fairflag.errors import InputError
from fairflag.settings.commands import COMMANDS, Command
from fairflag.settings.declaring import Setting, nearest_hint
from fairflag.settings.kinds import SomeOf, Switch
from fairflag.settings.outputs import ReportOutputs

SETTINGS_VERSION = 1
_PLAN_KEYS = ("part", "data", "author", "date")


def read_settings(path: str, command: str) -> dict[str, Any]:
    """The keywords and outputs that a file gives to one command."""
    own = settings_by_key(COMMANDS[command])
    others = [settings_by_key(other) for other in _sharing_with(command)]
    known = {key: setting for declared in (*others, own) for key, setting in declared.items()}
    values = {}
    for key, value in parse_document(read_text(path), path).items():
        if key in _PLAN_KEYS:
            raise InputError(
                f"{path} has the key {key!r}, so it is a plan. Run it with `fairflag study`."
            )
        if key not in known:
            raise InputError(f"{path} has an unknown key {key!r}. {nearest_hint(key, known)}")
        if key in own:
            namesakes = [declared[key] for declared in others if key in declared]
            value = value_of(own[key], value, f"In {path}, {key}")
            values[own[key].name] = _without_others_words(own[key], value, namesakes)
    if others and command != "audit":
        _give_files_own_names(values, command)
    return values


def value_of(setting: Setting[Any, Any], value: Any, place: str) -> Any:
    """A file's value as if it had been typed, so that ``"sex,age"`` is two columns there too."""
    if isinstance(setting, Switch):
        if not isinstance(value, bool):
            raise InputError(f"{place} must be true or false. It is {value!r}.")
        return value
    if isinstance(value, list | Mapping) and not setting.repeats:
        raise InputError(f"{place} takes one value. It is {value!r}.")
    return setting.from_text(setting.to_text(value))


def overridden(stored: Mapping[str, Any], typed: Mapping[str, Any], command: str) -> dict[str, Any]:
    """The `stored` values, with the `typed` ones in place of those that decide the same thing.

    Examples
    --------
    >>> overridden({"score": "risk", "top": "5%", "seed": 1}, {"flag": "alert"}, "audit")
    {'seed': 1, 'flag': 'alert'}
    """
    keywords = COMMANDS[command].keywords
    typed_keywords = [name for name in typed if name in keywords.declared]
    replaced = {rival for name in typed_keywords for rival in keywords.rivals_of(name)}
    replaced |= {name for name, setting in keywords.declared.items() if setting.needs in replaced}
    kept = {name: value for name, value in stored.items() if name not in replaced}
    return {**kept, **typed}


def read_text(path: str) -> str:
    try:
        return Path(os.path.expanduser(path)).read_text(encoding="utf-8-sig")  # noqa: PTH111
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.") from error


def parse_document(text: str, name: str) -> dict[str, Any]:
    """The keys of a settings file or a plan, if it is of a version that is known."""
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not TOML in UTF-8: {error}.") from error
    version = document.pop("version", SETTINGS_VERSION)
    if version != SETTINGS_VERSION:
        raise InputError(
            f"{name} has version {version!r}, but this fairflag reads version {SETTINGS_VERSION}."
        )
    return with_underscores(document, name)


def with_underscores(table: Mapping[str, Any], name: str) -> dict[str, Any]:
    """A key may be spelled as its option is."""
    settings = {key.replace("-", "_"): value for key, value in table.items()}
    if len(settings) < len(table):
        raise InputError(f"{name} has a key twice, once with - and once with _. Keep one.")
    return settings


def settings_by_key(command: Command) -> dict[str, Setting[Any, Any]]:
    """A command's settings under their names, and under their other long spellings."""
    settings = command.declared
    for setting in list(settings.values()):
        for alias in setting.aliases:
            if alias.startswith("--"):
                settings[alias.removeprefix("--")] = setting
    return settings


def _sharing_with(command: str) -> list[Command]:
    if not COMMANDS[command].shares_a_file:
        return []
    return [other for name, other in COMMANDS.items() if other.shares_a_file and name != command]


def _without_others_words(
    setting: Setting[Any, Any], value: Any, namesakes: list[Setting[Any, Any]]
) -> Any:
    """One list serves several commands, as `fail_on` does, although an audit has no alarm."""
    if not isinstance(setting, SomeOf):
        return value
    theirs = {word for other in namesakes if isinstance(other, SomeOf) for word in other.choices}
    return [word for word in value if word in setting.choices or word not in theirs]


def _give_files_own_names(values: dict[str, Any], command: str) -> None:
    """A shared file names the audit's report, which another command must not write over."""
    for name in (ReportOutputs.report.name, ReportOutputs.workbook.name):
        if values.get(name):
            path = PurePath(values[name])
            values[name] = f"{path.parent / path.stem}-{command}{path.suffix}"
