"""Turn settings back into the words of a command."""

from collections.abc import Mapping
from typing import Any

COLUMN_LISTS = ("protected", "controls", "names", "features", "ignore", "numeric", "categorical")


def option_words(settings: Mapping[str, Any]) -> list[str]:
    """Write keywords as the options that mean the same. Join them with `shlex.join`.

    Examples
    --------
    >>> option_words({"protected": ["sex", "age"], "bins": {"age": [25, 45]}, "seed": 0})
    ['--protected', 'sex,age', '--bins', 'age=25,45', '--seed', '0']
    """
    words = []
    for keyword, value in settings.items():
        option = "--" + keyword.replace("_", "-")
        if value is True:
            words.append(option)
        elif value is not None and value is not False:
            words += [word for text in option_values(keyword, value) for word in (option, text)]
    return words


def option_values(keyword: str, value: Any) -> list[str]:
    """The text that follows the keyword's option, once for each time that it is given."""
    if isinstance(value, Mapping):
        if keyword == "bins":
            return [f"{name}={_cuts(cuts)}" for name, cuts in value.items()]
        return [f"{name}={text}" for name, to in value.items() for text in option_values("", to)]
    if not isinstance(value, list | tuple):
        return [str(value)]
    if keyword in COLUMN_LISTS and value:
        return [",".join(_escaped(str(name)) for name in value)]
    return [str(item) for item in value]


def _cuts(cuts: Any) -> str:
    return ",".join(map(str, cuts)) if isinstance(cuts, list | tuple) else str(cuts or "none")


def _escaped(name: str) -> str:
    return '"' + name.replace('"', '""') + '"' if set(name) & set(',"\n') else name
