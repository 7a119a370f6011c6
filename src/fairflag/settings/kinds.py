"""The kinds of value that settings take: how each is typed, checked and written back."""

import csv
import math
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar

from fairflag.arguments import check_choice, check_whole
from fairflag.errors import InputError
from fairflag.settings.declaring import Setting
from fairflag.text import MISSING, as_text, fold, quoted

MEDIAN = "median"
Cuts = tuple[float, ...] | None
# A number is held as a plain one where its setting has a default, and may be None otherwise.
Number = TypeVar("Number", bound=float | None)


def as_list(value: Any) -> list[Any]:
    """One value, several or none."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [] if value is None else [value]


def parse_name(name: Any) -> str:
    if not isinstance(name, str | int) or not str(name).strip():
        raise InputError(f"Expected the name of a column, but got {quoted(str(name))}.")
    return str(name).strip()


def parse_values(values: Any) -> tuple[str, ...]:
    """One value or several, as text. ``{"age": 999}`` is ``age=999``."""
    if isinstance(values, Mapping):
        return tuple(f"{name}={text}" for name in values for text in parse_values(values[name]))
    return tuple(as_text(value) or "" for value in as_list(values))


def _whole_if_possible(number: float) -> float:
    """So that 25.0 is recorded as it was typed."""
    return int(number) if number.is_integer() else number


class Switch(Setting[bool, bool]):
    """On or off. `on_in_commands` turns it on in a command, which then has a ``--no-`` form."""

    default = False
    takes = ""

    def __init__(self, help: str, *, on_in_commands: bool = False, **rules: Any) -> None:
        super().__init__(help, **rules)
        self.on_in_commands = on_in_commands

    def check(self, value: Any) -> bool:
        if value not in (True, False):
            raise self.refusal("True or False", value)
        return bool(value)


class FreeText(Setting[str, str | None]):
    """Any words. Blank ones are the same as none."""

    def check(self, value: Any) -> str | None:
        if not isinstance(value, str):
            raise InputError(f"{self.mention} needs text. Got {value!r}.")
        return value.strip() or None


class ExactText(Setting[str, Any]):
    """Text whose spaces matter, such as the name of a sheet."""

    def check(self, value: Any) -> str:
        return str(value)


class FilePath(Setting[str | os.PathLike[str], str | None]):
    """A file. One that `is_input` is read, so nothing that the run writes may replace it."""

    takes = "FILE"

    def __init__(self, help: str, *, is_input: bool = False, **rules: Any) -> None:
        super().__init__(help, **rules)
        self.is_input = is_input

    def check(self, value: Any) -> str | None:
        if not isinstance(value, str | os.PathLike):
            raise self.refusal("the path of a file", value)
        return os.fspath(value) or None


class FileOrObject(FilePath):
    """A file or, in Python, what it would hold, such as a frame or a detector."""

    def check(self, value: Any) -> Any:
        return super().check(value) if isinstance(value, str | os.PathLike) else value

    def to_json(self, value: Any) -> Any:
        if isinstance(value, str):
            return value
        # Files that are already open go by their name. A frame may have a column called "paths".
        paths = getattr(value, "__dict__", {}).get("paths", ())
        return paths[0] if len(paths) == 1 else f"<{type(value).__name__}>"

    def __get__(self, instance: object, owner: type) -> Any:
        return super().__get__(instance, owner)

    def __set__(self, instance: object, value: Any) -> None:
        super().__set__(instance, value)


class Unchecked(Setting[Any, Any]):
    """A value that only its command can check, since that takes the table or a heavy library."""

    def __init__(self, help: str, *, repeats: bool = False, **rules: Any) -> None:
        super().__init__(help, **rules)
        self.repeats = repeats

    def check(self, value: Any) -> Any:
        return value


class OneOf(Setting[str, Any]):
    """One of a few words."""

    def __init__(self, help: str, choices: Collection[str], **rules: Any) -> None:
        self.choices = choices
        self.takes = "|".join(choices)
        super().__init__(help, **rules)

    def check(self, value: Any) -> Any:
        return check_choice(self.mention, value, self.choices)


class SomeOf(OneOf):
    """Any number of a few words."""

    default = ()
    repeats = True

    def check(self, value: Any) -> Any:
        return tuple(check_choice(self.mention, word, self.choices) for word in as_list(value))


class WholeNumber(Setting[int, Number], Generic[Number]):
    takes = "N"

    def __init__(self, help: str, *, least: int, most: int = 2**128, **rules: Any) -> None:
        super().__init__(help, **rules)
        self.least = least
        self.most = most

    def check(self, value: Any) -> Any:
        return check_whole(self.mention, value, self.least, self.most)

    def from_text(self, texts: Sequence[str]) -> Any:
        with suppress(ValueError):
            return int(texts[0])
        return texts[0]  # For `check` to refuse.


class RealNumber(Setting[float, Number], Generic[Number]):
    """A number that passes `checker`, one of those in `arguments`."""

    takes = "NUMBER"

    def __init__(self, help: str, checker: Callable[[Any], float], **rules: Any) -> None:
        super().__init__(help, **rules)
        self.checker = checker

    def check(self, value: Any) -> Any:
        return self.checker(value)

    def from_text(self, texts: Sequence[str]) -> Any:
        with suppress(ValueError):
            return float(texts[0])
        return texts[0]  # For `check` to refuse.


class Proportion(RealNumber[float]):
    """A share, which may be typed as 5% or as 0.05."""

    takes = "P%"

    def from_text(self, texts: Sequence[str]) -> Any:
        text = texts[0].strip().replace(",", ".")
        # Moving the point in the text gives exactly 0.07, where 7 / 100 need not.
        number = super().from_text([re.sub("%$", "e-2", text)])
        return texts[0] if isinstance(number, str) else number


class ScoreValue(Setting[float | str, float | None]):
    """A value that a score may take."""

    takes = "NUMBER"

    def check(self, value: Any) -> float:
        with suppress(TypeError, ValueError):
            if math.isfinite(float(value)):
                return float(value)
        raise InputError(f"{self.mention} is a number, such as 0.8. It got {value!r}.")

    def to_json(self, value: Any) -> Any:
        return _whole_if_possible(value)


class ScoreOrMedian(Setting[float | str, float | str | None]):
    """A value that a score may take, or the word for the one in the middle."""

    takes = f"NUMBER|{MEDIAN}"

    def check(self, value: Any) -> float | str:
        if isinstance(value, str) and fold(value) == MEDIAN:
            return MEDIAN
        with suppress(TypeError, ValueError):
            if math.isfinite(float(value)):
                return _whole_if_possible(float(value))
        raise self.refusal(f"a number, or {MEDIAN}", value)


class CountOrShare(Setting[str | float, str | None]):
    """A number of people, or a share of them. It is held as ``"200"`` or ``"5%"``."""

    takes = "N|P%"

    def check(self, value: Any) -> str:
        text = (as_text(value) or "").replace(" ", "")
        is_fraction = re.fullmatch(r"0?\.[0-9]+|[0-9]*\.?[0-9]+e-[0-9]+", text)
        if is_fraction:
            text = f"{float(text) * 100:.12g}%"
        is_percentage = re.fullmatch(r"[0-9]*[.,]?[0-9]+(e-[0-9]+)?%", text)
        if is_percentage:
            percentage = text.replace(",", ".")
            if 0 < float(percentage[:-1]) < 100:
                return percentage
        if re.fullmatch(r"[1-9][0-9]*", text):
            return text
        raise InputError(
            f"{self.mention} is a share below 100%, such as 5%, or a whole number, such as 200. "
            f"It got {value!r}."
        )


class CountRange(Setting[str | Sequence[int], tuple[int, int] | None]):
    """The least and the most that a count could be, typed as ``1-9``."""

    takes = "LEAST-MOST"

    def check(self, value: Any) -> tuple[int, int]:
        text = "-".join(map(str, as_list(value)))
        ends = re.fullmatch(r" *([0-9]{1,9}) *(?:-|–|to) *([0-9]{1,9}) *", text)
        if not ends or int(ends[1]) > int(ends[2]):
            raise self.refusal("the least and the most that a count could be, such as 1-9", value)
        return int(ends[1]), int(ends[2])

    def to_json(self, value: Any) -> Any:
        least, most = value
        return f"{least}-{most}"


class DecimalMark(Setting[str, str | None]):
    """A point or a comma, named or typed."""

    takes = "point|comma"

    def check(self, value: Any) -> str:
        marks = {".": ".", "point": ".", ",": ",", "comma": ","}
        if str(value) not in marks:
            raise InputError(f"{self.mention} is point or comma. It got {value!r}.")
        return marks[value]


class ValueList(Setting[Any, tuple[str, ...]]):
    """Values as a table might hold them. A value may hold a comma, so each is typed by itself."""

    default = ()
    takes = "VALUE"
    repeats = True

    def check(self, value: Any) -> tuple[str, ...]:
        return parse_values(value)


class ColumnName(Setting[str, str | None]):
    takes = "COLUMN"

    def check(self, value: Any) -> str:
        return parse_name(value)


class ArrayName(str):
    """The name under which an array, given in place of a column, joins the table."""

    array: Any


class ColumnOrArray(Setting[Any, str | None]):
    """A column or, in Python, an array with an item for each row."""

    takes = "COLUMN"

    def check(self, value: Any) -> str:
        if isinstance(value, ArrayName):
            return value
        if isinstance(value, str | int):
            return parse_name(value)
        name = ArrayName(f"<{self.name} array>")
        name.array = value
        return name

    def to_json(self, value: Any) -> Any:
        return str(value)  # A plain string, which does not hold on to the array.


class ColumnNames(Setting[str | Iterable[str], tuple[str, ...]]):
    """Columns, typed as a line of CSV: with commas between, and quotes around a name with one."""

    default = ()
    takes = "COLUMNS"
    repeats = True

    def check(self, value: Any) -> tuple[str, ...]:
        return tuple(map(parse_name, as_list(value)))

    def from_text(self, texts: Sequence[str]) -> Any:
        lines = (" ".join(text.splitlines()) for text in texts)
        rows = csv.reader(lines, skipinitialspace=True)
        return [name.strip() for row in rows for name in row if name.strip()]

    def to_text(self, value: Any) -> list[str]:
        if not isinstance(value, list | tuple):
            return super().to_text(value)
        return [",".join(_as_csv_field(str(name)) for name in value)] if value else []


def _as_csv_field(name: str) -> str:
    if set(name).isdisjoint(',"\n'):
        return name
    return '"' + name.replace('"', '""') + '"'


class ByColumn(Setting[Mapping[str, Any], Mapping[str, Any]]):
    """Something for each of some columns, typed as ``COLUMN=VALUE`` once for each."""

    default: Any = {}  # noqa: RUF012 - Nothing changes it.
    takes = "COLUMN=VALUE"
    repeats = True

    def check(self, value: Any) -> Mapping[str, Any]:
        if not isinstance(value, Mapping):
            raise InputError(
                f"{self.mention} maps a column to a value, such as {{'race': 'White'}}. "
                f"Got {value!r}."
            )
        return dict(value)

    def from_text(self, texts: Sequence[str]) -> Any:
        mapping: dict[str, Any] = {}
        for text in texts:
            *keys, value = (part.strip() for part in self.split(text))
            innermost = mapping
            for key in keys[:-1]:
                innermost = innermost.setdefault(key, {})
            if len(keys) < self.depth or keys[-1] in innermost:
                raise InputError(
                    f"Give {self.mention} once for each, as {self.takes}. It got {text!r}."
                )
            innermost[keys[-1]] = value
        return mapping

    @property
    def depth(self) -> int:
        """How many keys lead to a value."""
        return self.takes.count("=")

    def split(self, text: str) -> list[str]:
        """The keys and the value. A sign such as <= divides nothing."""
        return re.split("(?<![<>])=", text, maxsplit=self.depth)


class ValuesByColumn(ByColumn):
    """Any number of values for each of some columns."""

    def from_text(self, texts: Sequence[str]) -> Any:
        values: dict[str, list[str]] = {}
        for text in texts:
            column, sign, value = text.partition("=")
            if not sign:
                raise InputError(f"{self.mention} takes COLUMN=VALUE, such as race=White.")
            values.setdefault(column.strip(), []).append(value)
        return values


class LabelsByColumn(ByColumn):
    """What to call columns or their values. The keys are held folded, as `text.fold` does it."""

    def check(self, value: Any) -> Any:
        return self._checked(value, self.depth)

    def _checked(self, value: Any, depth: int) -> Any:
        if depth and isinstance(value, Mapping):
            return {
                fold(as_text(key) or MISSING): self._checked(inner, depth - 1)
                for key, inner in value.items()
            }
        if not depth and isinstance(value, str) and value.strip():
            return value.strip()
        needed = "a mapping" if depth else "text"
        raise InputError(f"{self.mention} needs {needed}. Got {value!r}.")


class CutsByColumn(ByColumn):
    """Cut points for each of some columns, or None to keep its values as categories."""

    takes = "COLUMN=CUTS"

    def check(self, value: Any) -> dict[str, Cuts]:
        if not isinstance(value, Mapping):
            raise InputError(
                f"{self.mention} maps a column to its cut points, such as {{'age': [25, 45, 65]}}."
            )
        return {str(column): self.check_cuts(cuts) for column, cuts in value.items()}

    def check_cuts(self, cuts: Any) -> Cuts:
        """One column's cuts: numbers, their text with commas between, or "none"."""
        if cuts is None or (isinstance(cuts, str) and fold(cuts) == "none"):
            return None
        try:
            points = [float(cut) for cut in (cuts.split(",") if isinstance(cuts, str) else cuts)]
        except (TypeError, ValueError):
            points = [math.nan]
        finite = [point for point in points if not math.isinf(point)]
        if not finite or any(map(math.isnan, finite)) or finite != sorted(set(finite)):
            raise InputError(
                f"{self.mention} needs a list of increasing cut points, such as age=25,45,65, or "
                f"zip=none to keep categories. It got {cuts!r}."
            )
        return tuple(finite)

    def split(self, text: str) -> list[str]:
        return text.rsplit("=", 1)  # Cuts hold no =, so here a column's name may.

    def to_text(self, value: Any) -> list[str]:
        if not isinstance(value, Mapping):
            return super().to_text(value)
        texts = []
        for column, cuts in value.items():
            is_list = isinstance(cuts, list | tuple)
            texts.append(f"{column}={','.join(map(str, cuts)) if is_list else cuts or 'none'}")
        return texts

    def to_json(self, value: Any) -> Any:
        return {
            column: list(map(_whole_if_possible, cuts)) if cuts else "none"
            for column, cuts in value.items()
        }
