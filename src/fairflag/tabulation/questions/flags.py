"""Ask what a flag's values mean, where reading them as they stand could count the wrong people."""

import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from fairflag.columns.answers import (
    answer_key,
    are_personal,
    blank_flags,
    list_values,
    read_truth,
)
from fairflag.columns.numerals import holds_gap
from fairflag.columns.unrecorded import says_unrecorded
from fairflag.errors import Choice, Question
from fairflag.io.rows import VALUE, Column, Rows, Values, bad_values
from fairflag.io.totals import is_total, leaving_out
from fairflag.settings.conditions import condition_text
from fairflag.settings.kinds import parse_values
from fairflag.tabulation.source import Source
from fairflag.text import as_text, fold, listed, quoted

MOST_CHOICES = 6  # With more values, a choice for each would be a wall of text.
_SEPARATORS = re.compile(r"[|;,/+&\n]| and ")
_SAMPLE = re.compile("(?i)random|sampl|slump|steekproef|stichprobe|al[eé]atoi?r")
_WRAPPING = " \t[](){}'\""  # A program writes a list as ['held', 'fined'].


def ask_about_flag(source: Source, rows: Rows, column: Column, values: Values | None) -> None:
    """Raise each question that the flag's `values` leave open. They are None if too many."""
    roles = source.roles
    if values is None:
        is_blank = holds_gap(column.key, rows.frame.collect_schema()[column.key])
        if not roles.flagged and rows.summarise(blank=rows.people_with(is_blank))["blank"]:
            source.rule_out_blank_rows()
            source.ask(_meaning_of_texts(source, column, {}, []))
        return
    blanks = blank_flags(values, roles.flagged)
    if blanks:
        source.rule_out_blank_rows()
    filled = {raw: people for raw, people in values.items() if raw not in blanks}
    needs_naming = not roles.flagged and any(read_truth(raw) is None for raw in filled)
    if needs_naming and (blanks or _are_two_words(filled)):
        source.ask(_meaning_of_texts(source, column, filled, blanks))
    elif blanks and not roles.blank_flag:
        _ask_about_blanks(source, column, values, blanks)
    if roles.accepts(column.name):
        return
    ask_about_lists(source, column, filled, roles.flagged, "flagged")
    if roles.population_sample and roles.metric == "flag-rate" and roles.flagged:
        _ask_about_the_sample(source, column, values)
    # A summary between the rows of people would pass for one who was not flagged.
    for raw in filled:
        if is_total(raw) and values[raw] == 1 and not _is_named(raw, roles.flagged):
            choices = (
                Choice("It is a total: leave it out", leaving_out(column.name, [raw.strip()])),
                Choice("It is a person who was not flagged", {"accept": [column.name]}),
            )
            source.ask(bad_values(column.name, [raw], "Does that row sum up others?", choices))


def ask_about_lists(
    source: Source, column: Column, values: Values | None, named: Sequence[str], meaning: str
) -> None:
    """A cell such as "held|fined" does not equal "held", and so would count as its opposite."""
    if not values or not named or source.roles.accepts(column.name):
        return
    texts = {raw: as_text(raw) or "" for raw in values}
    whole_values = set(map(answer_key, values))
    rules = []
    in_lists = set()
    for name in named:
        lists = {
            raw
            for raw, text in texts.items()
            if answer_key(name) in _items(text, whole_values) and not _is_named(raw, named)
        }
        if lists:
            in_lists |= lists
            rules += _rules_for(column, name, lists, texts)
    if not rules:
        return
    people = sum(values[raw] for raw in in_lists)
    wanted = listed(map(quoted, named), "or")
    text = (
        f"In {quoted(column.name)}, {people:,} of {sum(values.values()):,} have {wanted} as one of "
        f"several items in a cell. Do they count as {meaning}?"
    )
    choices = (
        Choice(f"Yes, a cell that lists it is {meaning}", {"derive": rules}),
        Choice("No, only a cell that holds nothing else", {"accept": [column.name]}),
    )
    source.ask(Question(column.name, text, choices))


def ask_about_lists_in(source: Source, cells: pl.Series, named: Any, meaning: str) -> None:
    """`ask_about_lists`, for a column in memory."""
    values = Rows.of(cells.to_frame(VALUE)).tidy().values(VALUE)
    ask_about_lists(source, Column(VALUE, cells.name), values, parse_values(named), meaning)


def _items(text: str, whole_values: set[str | None]) -> set[str | None]:
    """The items that a cell lists. Spaces divide only words that also occur by themselves."""
    items = {answer_key(item.strip(_WRAPPING)) for item in _SEPARATORS.split(text)}
    words = set(map(answer_key, text.split()))
    return items | words if words <= whole_values else items


def _rules_for(column: Column, name: str, lists: set[Any], texts: dict[Any, str]) -> list[str]:
    """One rule will do, unless it would also catch "withheld" for "held", or 11 for 1."""
    becomes = condition_text(column.name, "=", name)
    caught = {raw for raw, text in texts.items() if fold(name) in fold(text)}
    if all(raw in lists or _is_named(raw, [name]) for raw in caught) and lists <= caught:
        return [f"{becomes} if {condition_text(column.name, '~', name)}"]
    cells = sorted(texts[raw] for raw in lists)
    return [f"{becomes} if {condition_text(column.name, '=', cell)}" for cell in cells]


def _is_named(raw: Any, names: Sequence[str]) -> bool:
    return answer_key(raw) in map(answer_key, names)


def _are_two_words(values: Values) -> bool:
    """Two numbers, other than -1 and 1, are more likely counts or scores."""
    keys = set(map(answer_key, values))
    return len(keys) == 2 and not all(re.fullmatch(r"[\d.,]+", key or "") for key in keys)


def _ask_about_blanks(source: Source, column: Column, values: Values, blanks: list[Any]) -> None:
    people = sum(values[raw] for raw in blanks)
    advice = f"That is so for {people:,} of {sum(values.values()):,}. What does it mean?"
    choices = (
        Choice("Their flag is not known: leave them out, and count them", {"blank_flag": "skip"}),
        Choice("They were not flagged", {"blank_flag": "no"}),
    )
    source.ask(bad_values(column.name, blanks, advice, choices))


def _meaning_of_texts(
    source: Source, column: Column, filled: Values, blanks: Sequence[Any]
) -> Question:
    """`filled` is empty if its values are too many to list."""
    texts = _distinct_texts(filled)
    choices = []
    if blanks or not filled:
        settings = _any_text(source, column, texts, blanks)
        choices.append(Choice("Any entry means flagged, and an empty cell does not", settings))
    if len(texts) <= MOST_CHOICES and not are_personal(filled):
        choices += [Choice(f"Only {quoted(text)}", {"flagged": [text]}) for text in texts]
    held = list_values(filled) if filled else "very many values"
    also = ", and is empty elsewhere" if blanks or not filled else ""
    text = f"The column {quoted(column.name)} holds {held}{also}. Which mean flagged?"
    if {"-1", "1"} == set(map(answer_key, filled)):
        text += " scikit-learn marks outliers -1, and PyOD 1."
    return Question(column.name, text, tuple(choices))


def _any_text(
    source: Source, column: Column, texts: Sequence[str], blanks: Sequence[Any]
) -> dict[str, Any]:
    """The settings that flag every entry, but for those that say there is none."""
    nothing = [
        text
        for text in texts
        if read_truth(text) is False or fold(text) == "none" or says_unrecorded(text, "", ())
    ]
    if source.is_derived(column.name):  # Further rules would come after its own, and see nothing.
        return {"flagged": [text for text in texts if text not in nothing], "blank_flag": "no"}
    yes = condition_text(column.name, "=", "yes")
    no = condition_text(column.name, "=", "no")
    marks = sorted({*nothing, *filter(None, map(as_text, blanks))})
    rules = [f"{no} if {condition_text(column.name, '=', mark)}" for mark in marks]
    return {"derive": [*rules, f"{yes} if {condition_text(column.name, '!=', '')}", no]}


def _ask_about_the_sample(source: Source, column: Column, values: Values) -> None:
    """Cases that were picked in another way are no more a random sample than the flagged are."""
    flagged = source.roles.flagged
    unflagged = {raw: people for raw, people in values.items() if not _is_named(raw, flagged)}
    texts = _distinct_texts(unflagged)
    if len(texts) < 2:
        return
    texts.sort(key=lambda text: not _SAMPLE.search(text))  # The likeliest answer comes first.
    choices = []
    for sample in [] if are_personal(unflagged) else texts[: 2 * MOST_CHOICES]:
        others = [text for text in texts if text != sample]
        name = quoted(sample) if sample else "the empty value"
        choices.append(Choice(f"Only {name}: leave out the rest", leaving_out(column.name, others)))
    choices.append(Choice("All of them, together", {"accept": [column.name]}))
    text = (
        f"In {quoted(column.name)}, those who were not flagged have {list_values(unflagged)}. "
        "Which of them are the random sample of everyone?"
    )
    source.ask(Question(column.name, text, tuple(choices)))


def _distinct_texts(values: Values) -> list[str]:
    """One spelling of each value, commonest first."""
    texts: dict[str | None, str] = {}
    for raw in sorted(values, key=lambda raw: (-values[raw], str(raw))):
        texts.setdefault(answer_key(raw), as_text(raw) or "")
    return list(texts.values())
