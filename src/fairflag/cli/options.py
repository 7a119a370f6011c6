"""Options that several commands share, and the settings file that can hold any option."""

import csv
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from typing import Any, TypeVar

import click

from fairflag.errors import InputError
from fairflag.io.output import expanded, run_inputs
from fairflag.tabulation.roles import DECLARED, InputOptions, Roles

Function = TypeVar("Function", bound=Callable[..., Any])

CONFIG_VERSION = 1
SHARING_A_POLICY = ("audit", "descriptor", "frontier", "explain", "trend")
FILE_OPTIONS = ("report", "workbook", "csv")
TREND_GATES = ("alarm", "changed")
# A setting gives way to any of these on the command line, which decide the same thing.
RIVALS = {
    **dict.fromkeys(("flag", "flagged", "blank_flag"), ("score", "flagged_count")),
    "flagged_count": ("flag", "score"),
    "score": ("flag", "flagged_count"),
    "low_is_outlier": ("flag",),
    "top": ("flag", "threshold"),
    "threshold": ("flag", "top"),
}


def stack(*decorators: Callable[[Any], Any]) -> Callable[[Function], Function]:
    """One decorator that adds several options, in the order given."""

    def decorate(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _split_columns(_: click.Context, __: click.Parameter, given: Sequence[str]) -> list[str] | None:
    rows = csv.reader((" ".join(text.splitlines()) for text in given), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()] or None


def _split_pairs(_: click.Context, option: click.Parameter, given: Sequence[str]) -> Any:
    """Read COLUMN=VALUE, or COLUMN=VALUE=LABEL, as mappings. A sign such as <= divides nothing."""
    pairs: dict[str, Any] = {}
    for text in given:
        depth, inner = str(option.metavar).count("="), pairs
        at_end = option.name == "bins"  # Cuts hold no =, so there a column's name may.
        parts = text.rsplit("=", 1) if at_end else re.split("(?<![<>])=", text, maxsplit=depth)
        *keys, last = map(str.strip, parts)
        for key in keys[:-1]:
            inner = inner.setdefault(key, {})
        if len(keys) < depth or keys[-1] in inner:
            raise InputError(
                f"Give {option.opts[0]} once for each, as {option.metavar}. It got {text!r}."
            )
        inner[keys[-1]] = last
    return pairs or None


def pairs_option(name: str, takes: str, text: str) -> Callable[[Function], Function]:
    """An option that is repeated, once for each column. It gives a mapping or None."""
    return click.option(name, metavar=takes, multiple=True, callback=_split_pairs, help=text)


def note_inputs(*paths: str) -> None:
    """Keep everything that this run writes from replacing these files."""
    run_inputs.set((*run_inputs.get(), *paths))


def _files(_: click.Context, __: click.Parameter, given: Sequence[str]) -> str | list[str]:
    note_inputs(*given)
    return given[0] if len(given) == 1 else list(given)


def _or_none(_: click.Context, __: click.Parameter, given: Sequence[str]) -> list[str] | None:
    return list(given) or None


def columns_option(name: str, help: str) -> Callable[[Function], Function]:
    """An option that takes columns, separated by commas or repeated. It gives a list or None."""
    return click.option(name, metavar="COLUMNS", multiple=True, callback=_split_columns, help=help)


def _share(typed: str) -> float:
    text = str(typed).strip().replace(",", ".")
    with suppress(ValueError):
        if 0 < (share := float(text[:-1] + "e-2" if text.endswith("%") else text)) < 1:
            return share
    raise click.BadParameter(f"{typed!r} is not a share, such as 5% or 0.05.")


def share_option(name: str, usual: str, text: str) -> Callable[[Function], Function]:
    """An option that takes a share, as 5% or as 0.05."""
    text += f" Default {usual}."
    return click.option(name, metavar="P%", type=_share, default=usual, help=text)


def declared(*names: str) -> Callable[[Function], Function]:
    """The options for these fields of `Roles`."""

    def option(name: str) -> Callable[[Function], Function]:
        word, unset = "--" + name.replace("_", "-"), getattr(Roles(), name)
        takes, text = DECLARED[name]["metavar"], DECLARED[name]["help"]
        if unset is False:
            return click.option(word, is_flag=True, help=text)
        split = {"COLUMNS": _split_columns, "COLUMN=CUTS": _split_pairs}.get(takes, _or_none)
        repeats: dict[str, Any] = {"multiple": True, "callback": split} if unset in ((), {}) else {}
        return click.option(word, metavar=takes, help=text, **repeats)

    return stack(*map(option, names))


def _load_config(context: click.Context, _: click.Parameter, path: str | None) -> None:
    """Make the file's settings the command's defaults, so that the command line wins."""
    if path is None:
        return
    settings = _read_config(path)
    note_inputs(path)
    own = _options_by_key(context.command)
    known = {*own, *_sibling_keys(context)}
    defaults = {}
    for key, value in settings.items():
        if key not in known:
            from difflib import get_close_matches

            near = get_close_matches(key, known, n=1)
            hint = f"Did you mean {near[0]!r}?" if near else "Keys are the command's long options."
            raise InputError(f"{path} has an unknown key {key!r}. {hint}")
        if key in own:
            setting = _default(own[key], key, value, path)
            if key in FILE_OPTIONS and setting and context.command.name in ("explain", "trend"):
                named = PurePath(setting)  # The name as it stands is the audit's.
                setting = f"{named.parent / named.stem}-{context.command.name}{named.suffix}"
            defaults[str(own[key].name)] = partial(_unless_overruled, context, own[key], setting)
    context.default_map = {**(context.default_map or {}), **defaults}


def _unless_overruled(context: click.Context, option: click.Option, setting: Any) -> Any:
    """Click asks for defaults after it has taken all that was typed."""
    sources = map(context.get_parameter_source, RIVALS.get(str(option.name), ()))
    if click.core.ParameterSource.COMMANDLINE not in sources:
        return setting
    return () if option.multiple else None


def _read_config(path: str) -> dict[str, Any]:
    import tomllib

    try:
        document = tomllib.loads(expanded(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.") from error
    version = document.pop("version", CONFIG_VERSION)
    if version != CONFIG_VERSION:
        raise InputError(
            f"{path} has version {version!r}, but this fairflag reads version {CONFIG_VERSION}."
        )
    settings = {key.replace("-", "_"): value for key, value in document.items()}
    if len(settings) < len(document):
        raise InputError(f"{path} has a key twice, once with - and once with _. Keep one.")
    return settings


def _options_by_key(command: click.Command) -> dict[str, click.Option]:
    return {
        word[2:].replace("-", "_"): option
        for option in command.params
        if isinstance(option, click.Option) and option.expose_value
        for word in option.opts
        if word.startswith("--")
    }


def _sibling_keys(context: click.Context) -> set[str]:
    """The keys of the other commands that one policy file serves."""
    group = context.find_root().command
    if context.command.name not in SHARING_A_POLICY or not isinstance(group, click.Group):
        return set()
    siblings = (group.get_command(context, name) for name in SHARING_A_POLICY)
    return {key for command in siblings if command for key in _options_by_key(command)}


def _default(option: click.Option, key: str, value: Any, path: str) -> Any:
    """A setting as if it had been typed, so that the option's own checks apply to it."""
    from fairflag.io.command_line import option_values

    if option.is_flag:
        if not isinstance(value, bool):
            raise InputError(f"In {path}, {key} must be true or false. It is {value!r}.")
        return value
    texts = option_values(key, value)
    if key == "fail_on":  # One file serves both commands, and an audit has no alarm.
        unknown = set(TREND_GATES) - set(getattr(option.type, "choices", ()))
        texts = [text for text in texts if text not in unknown]
    if option.multiple:
        return texts
    if isinstance(value, list | Mapping):
        raise InputError(f"In {path}, {key} takes one value. It is {value!r}.")
    return texts[0]


config_option = click.option(
    "--config",
    metavar="FILE.toml",
    is_eager=True,
    expose_value=False,
    callback=_load_config,
    help="Read any of these options from a file. The command line wins.",
)

seed_option = click.option("--seed", default=0, show_default=True, help="Fixes all that is random.")
json_option = click.option("--json", is_flag=True, help="Print the result as JSON instead of text.")
output_options = stack(
    click.option("--report", metavar="FILE", help="Write a self-contained HTML report."),
    click.option("--workbook", metavar="FILE.xlsx", help="Write its tables, one to a sheet."),
    json_option,
)
files_argument = click.argument("file", metavar="FILE...", nargs=-1, required=True, callback=_files)
input_options = stack(files_argument, declared(*InputOptions.__annotations__), config_option)
role_options = stack(files_argument, declared(*DECLARED), config_option)
