"""Write settings as the options of a command, or as the keys of a plan."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

import tomli_w

from fairflag.errors import Mention, spell
from fairflag.settings.commands import COMMANDS, find_setting
from fairflag.settings.declaring import Setting
from fairflag.text import printable

_WIDEST_LINE = 100  # A longer list is written with each item on a line.


def option_name(name: str) -> str:
    return "--" + name.replace("_", "-")


def option_words(settings: Mapping[str, Any], command: str = "audit") -> list[str]:
    """Write keywords as the options that mean the same. Join them with `shlex.join`.

    Examples
    --------
    >>> option_words({"protected": ["sex", "age"], "bins": {"age": [25, 45]}, "seed": 0})
    ['--protected', 'sex,age', '--bins', 'age=25,45', '--seed', '0']
    """
    declared = COMMANDS[command].declared
    words = []
    for name, value in settings.items():
        words += _words_of(declared.get(name) or find_setting(name), value)
    return words


def as_option(setting: Mention) -> str:
    """Spell a setting for a terminal.

    Examples
    --------
    >>> print(as_option(Mention("where", ["area!=All areas", "sex!=Total"])))
    --where "area!=All areas" --where sex!=Total
    >>> print(as_option(Mention("chance", False)))
    --no-chance
    """
    if setting.value is None:
        return option_name(setting.name)
    if setting.value is False:  # Only a switch that commands turn on is ever mentioned as off.
        return option_name(f"no_{setting.name}")
    words = _words_of(find_setting(setting.name), setting.value)
    return " ".join(_for_any_shell(printable(word)) for word in words)


def with_options(message: str) -> str:
    """A message with its settings spelled as options."""
    return spell(message, as_option)


def as_plan_key(setting: Mention) -> str:
    """Spell a setting for a plan.

    Examples
    --------
    >>> print(as_plan_key(Mention("bins", {"age": [25, 45]})))
    `bins = { age = [25, 45] }`
    """
    if setting.value is None:
        return f"`{setting.name}`"
    return f"`{setting.name} = {as_toml_value(setting.value)}`"


def as_lines(keys: Mapping[str, Any]) -> str:
    """Each key on a line. A table under its own heading would take in all the keys after it."""
    lines = []
    for key, value in keys.items():
        if value is None:
            continue
        line = f"{key} = {as_toml_value(value)}\n"
        is_long_list = isinstance(value, list | tuple) and len(line) > _WIDEST_LINE
        lines.append(tomli_w.dumps({key: value}) if is_long_list else line)
    return "".join(lines)


def as_toml_value(value: Any) -> str:
    """A value on one line, where tomli-w would give each item of a list or a table its own."""
    if isinstance(value, Mapping):
        entries = (f"{_toml_key(key)} = {as_toml_value(inner)}" for key, inner in value.items())
        return f"{{ {', '.join(entries)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_toml_value, value))}]"
    if value is None:  # Only `bins` holds it, for a column that keeps its values.
        return '"none"'
    return tomli_w.dumps({"key": value}).removeprefix("key = ").removesuffix("\n")


def _toml_key(key: Any) -> str:
    return tomli_w.dumps({str(key): 0}).removesuffix(" = 0\n")


def _words_of(setting: Setting[Any, Any], value: Any) -> list[str]:
    option = option_name(setting.name)
    if value is None or value is False:
        return []
    if value is True:
        return [option]
    return [word for text in setting.to_text(value) for word in (option, text)]


def _for_any_shell(word: str) -> str:
    """Windows knows only double quotes, so they are used wherever a POSIX shell allows."""
    if re.fullmatch(r"([\w.,:%/=+-]|!=)+", word):
        return word
    is_active_in_double_quotes = re.search(r'["$`\\]|!(?!=)', word)
    return shlex.quote(word) if is_active_in_double_quotes else f'"{word}"'
