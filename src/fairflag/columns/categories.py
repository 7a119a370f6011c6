"""Merge the spellings of a column's values, and put the values in order."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from fairflag.columns.spelling import is_gap, natural_order, value_key
from fairflag.io.rows import Values
from fairflag.text import as_text, listed, quoted

MERGES_SHOWN = 8


class Categories(NamedTuple):
    """Values in order with missing last, the raw values behind each, and notes on the merging."""

    values: tuple[str | None, ...]
    members: list[list[Any]]
    notes: list[str]


def categorise(
    name: str, raws: Values, levels: Sequence[str] = (), *, marks_are_gaps: bool = False
) -> Categories:
    """Show each value in its commonest spelling, in the order of `levels` or else naturally.

    `marks_are_gaps` reads NA and such as missing.
    """
    members: dict[str | None, list[Any]] = defaultdict(list)
    spellings: dict[str | None, Counter[str]] = defaultdict(Counter)
    for raw, people in raws.items():
        text = as_text(raw)
        key = None if text is None or (marks_are_gaps and is_gap(text)) else value_key(text)
        members[key].append(raw)
        if text is not None:
            spellings[key][text] += people
    gap_marks = sorted(spellings.pop(None, ()))
    commonest = {key: _commonest(seen) for key, seen in spellings.items()}
    places = {value_key(level): place for place, level in enumerate(levels)}
    order = sorted(
        commonest, key=lambda key: (places.get(key or "", 0), natural_order(commonest[key]))
    )

    notes = _merge_notes(name, [spellings[key] for key in order])
    if None in members:
        order.append(None)
        also = f", and {listed(map(quoted, gap_marks))}," if gap_marks else ""
        notes.append(f"Gaps in {quoted(name)}{also} count as one value, missing.")
    return Categories(tuple(map(commonest.get, order)), [members[key] for key in order], notes)


def _commonest(spellings: Counter[str]) -> str:
    return min(spellings, key=lambda text: (-spellings[text], text))


def _merge_notes(name: str, spellings_by_value: Sequence[Counter[str]]) -> list[str]:
    merges = []
    for spellings in spellings_by_value:
        if len(spellings) > 1:
            kept = _commonest(spellings)
            others = sorted(spellings.keys() - {kept})
            merges.append(f"{listed(map(quoted, others), most=4)} as {quoted(kept)}")
    if len(merges) > MERGES_SHOWN:
        merges[MERGES_SHOWN:] = [f"and {len(merges) - MERGES_SHOWN:,} more"]
    return [f"Spellings in {quoted(name)} were merged: {'; '.join(merges)}."] if merges else []
