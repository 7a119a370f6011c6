"""Read the columns that answer yes or no: the flag and the outcome."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import narwhals.stable.v2 as nw

from fairflag.arguments import MIN_GROUP
from fairflag.columns.spelling import is_gap, value_key
from fairflag.errors import InputError, mention
from fairflag.io.rows import MOST_STRAYS, Column, Values, among, bad_values
from fairflag.limits import MAX_VALUES
from fairflag.text import as_text, counted, fold, listed, quoted

# Outcomes, in an order that lets the highest among a person's rows stand for them all.
NEGATIVE = 0
UNKNOWN = 1
POSITIVE = 2
YES = frozenset({"1", "true", "yes", "y"})
NO = frozenset({"0", "false", "no", "n"})

_UNREVIEWED = re.compile(
    r"[-?.]+|tbd|open|ongoing|no (review|outcome|result|decision|investigation)"
    r"|.*\b(unknown|pending|awaiting|inconclusive|undecided|undetermined|unresolved|missing$"
    r"|in progress|(under|in) (review|investigation)"
    r"|(un|not |not yet |never |to be )(review|check|investigat|label|verifi|assess|audit|known"
    r"|select|sampl|inspect|examin)).*"
)


def read_truth(value: object) -> bool | None:
    """Read 1, true or yes and their opposites, in any spelling. Anything else is None.

    Examples
    --------
    >>> [read_truth(value) for value in ("1.0", " No", True, "maybe")]
    [True, False, True, None]
    """
    key = answer_key(value)
    return key in YES if key in YES | NO else None


def blank_flags(values: Values | None, flagged: Sequence[str]) -> list[Any]:
    """The raw values of a flag that say nothing."""
    return [raw for raw in values or () if is_gap(as_text(raw)) and not _named(raw, flagged)]


def read_flag(
    survey: Values | None, column: Column, flagged: Sequence[str], blank_is_no: bool = False
) -> tuple[nw.Expr, list[str]]:
    """An expression that is 1 for a flagged row and 0 for any other, and notes."""
    hint = f" If it is a score, name it with {mention('score')}."
    values = _within_limit(survey, column, "flag", hint)
    blanks = blank_flags(values, flagged)
    if blanks and not blank_is_no:
        advice = f"That is so for {sum(values[raw] for raw in blanks):,} rows. Each needs a flag."
        raise bad_values(column.name, blanks, advice)
    if headers := [raw for raw in values if _is_header(raw, column, values, flagged)]:
        raise bad_values(column.name, headers, "That repeats the header. Delete the row.")

    if flagged:
        wanted = _find(flagged, values, column, "flagged")
    else:
        _refuse_all_but_truths(column, values, blanks)
        wanted = YES
    yes = [raw for raw in values if answer_key(raw) in wanted]
    notes = []
    if (flagged or blanks) and len(yes) < len(values):
        notes.append(
            f"In {quoted(column.name)}, flagged means {list_values(values, yes)}, and not flagged "
            f"means {list_values(values, values.keys() - yes)}."
        )
    return among(column.key, yes).cast(nw.Int32), notes


def _refuse_all_but_truths(column: Column, values: Values, blanks: Sequence[Any]) -> None:
    """Nobody has said which values mean flagged, so each must be a yes or a no."""
    keys = {raw: answer_key(raw) or "" for raw in values if raw not in blanks}
    others = [raw for raw, key in keys.items() if key not in YES | NO]
    if not others:
        return
    advice = (
        f"Its values are {list_values(values)}. Say which mean flagged, with {mention('flagged')}."
    )
    if all(re.fullmatch(r"[0-9][0-9,. ]*", key) for key in keys.values()):
        advice += (
            f" If it counts flagged people, give it as {mention('flagged_count')}, with "
            f"{mention('count')}."
        )
    elif "-1" in keys.values():
        advice += " scikit-learn marks outliers -1, and PyOD 1."
    raise _unread(column, values, others, advice)


def read_outcome(
    survey: Values | None, column: Column, positive: Sequence[str], negative: Sequence[str]
) -> tuple[nw.Expr, list[str]]:
    """An expression that is `POSITIVE`, `NEGATIVE` or `UNKNOWN` for each row, and notes."""
    values = _within_limit(survey, column, "label")
    named_negative = [name for name in negative if name]
    yes, no = _sort_outcomes(values, column, positive, named_negative)
    may_hold_unreviewed = not named_negative and _are_varied(no)
    # A blank joins whatever else is negative, and alone does not make the list complete.
    if "" in negative:
        no += [raw for raw in values if is_gap(as_text(raw)) and raw not in (*yes, *no)]

    meanings = {"positive": yes, "negative": no, "unknown": values.keys() - {*yes, *no}}
    clauses = [
        f"{word} means {list_values(values, raws)}" for word, raws in meanings.items() if raws
    ]
    note = f"In {quoted(column.name)}, {'; '.join(clauses)}."
    if may_hold_unreviewed:
        note += (
            " If any of those was never reviewed, name the true negatives with "
            f"{mention('negative')}."
        )
    # Positive is one above unknown and negative one below.
    outcome = UNKNOWN + among(column.key, yes).cast(nw.Int32) - among(column.key, no).cast(nw.Int32)
    return outcome, [note]


def _sort_outcomes(
    values: Values, column: Column, positive: Sequence[str], negative: Sequence[str]
) -> tuple[list[Any], list[Any]]:
    """The raw values that confirm a flag, and those that clear a person."""
    keys = {raw: answer_key(raw) for raw in values}
    confirming = _find(positive, values, column, "positive") if positive else YES
    yes = [raw for raw in values if keys[raw] in confirming]
    if negative:
        clearing = _find(negative, values, column, "negative")
        no = [raw for raw in values if keys[raw] in clearing]
        if set(no) & set(yes):
            raise InputError(
                f"A value cannot be both {mention('positive')} and {mention('negative')}."
            )
    else:
        no = [raw for raw in values if keys[raw] not in confirming and not _is_unreviewed(raw)]

    def refuse(unclear: Sequence[Any], meaning: str, setting: str) -> None:
        if unclear:
            advice = (
                f"Its values are {list_values(values)}. Say which {meaning}, with "
                f"{mention(setting)}."
            )
            raise _unread(column, values, unclear, advice)

    not_a_plain_no = [raw for raw in no if keys[raw] not in NO]
    if not positive and not negative:
        refuse(not_a_plain_no, "confirm a flag", "positive")
    elif not positive and not yes:
        refuse(no, "confirm a flag", "positive")
    # Beside 1 and 0, a third value such as -1 or 9 is often a code for "not reviewed".
    if not negative and confirming <= YES and NO & set(keys.values()):
        third_values = [raw for raw in not_a_plain_no if keys[raw] not in YES]
        refuse(third_values, "clear a person", "negative")
    return yes, no


def _are_varied(negatives: Sequence[Any]) -> bool:
    """Whether there are several, and not all are ways to write "no"."""
    keys = set(map(answer_key, negatives))
    return len(keys) > 1 and bool(keys - NO)


def _unread(column: Column, values: Values, raws: Sequence[Any], advice: str) -> InputError:
    if are_personal(values) and len(raws) > len(values) / 2:
        return InputError(f"The column {quoted(column.name)} is not a yes or a no. {advice}")
    return bad_values(column.name, raws, advice)


def _within_limit(values: Values | None, column: Column, role: str, hint: str = "") -> Values:
    if values is None:
        raise InputError(
            f"The column {quoted(column.name)} has more than {MAX_VALUES:,} values, so it cannot "
            f"be the {mention(role)}.{hint}"
        )
    return values


def answer_key(raw: object) -> str | None:
    """As `value_key`, but +1, 1.000000 and 1e0 are all 1. Codes such as 1.1 and 1.10 differ."""
    text = as_text(raw)
    if text is None:
        return None
    key = value_key(text)
    is_numeral = re.fullmatch(r"[-+]?[0-9]{1,15}(\.[0-9]*)?(e[-+]?[0-9]+)?", key)
    return as_text(float(key)) if is_numeral and float(key).is_integer() else key


def _named(raw: object, names: Sequence[str]) -> bool:
    return answer_key(raw) in {answer_key(name) for name in names}


def _is_header(raw: Any, column: Column, values: Values, flagged: Sequence[str]) -> bool:
    """Whether a rare value is the column's own name, as where two files were joined."""
    return (
        fold(str(raw)) == fold(column.name)
        and not _named(raw, flagged)
        and len(values) > 2
        and values[raw] == min(values.values())
    )


def _is_unreviewed(raw: object) -> bool:
    text = as_text(raw)
    words = re.sub(r"(?<=\w)[-_](?=\w)", " ", fold(text or ""))
    return is_gap(text) or _UNREVIEWED.fullmatch(words) is not None


def _find(
    names: Sequence[str], values: Values, column: Column, setting: str
) -> frozenset[str | None]:
    present = {answer_key(raw) for raw in values}
    for name in names:
        if answer_key(name) not in present:
            raise never_occurs(setting, name, column.name, values)
    return frozenset(map(answer_key, names))


def never_occurs(setting: str, value: str, column: str, values: Values) -> InputError:
    hint = f" Repeat {mention(setting)} for each value." if "," in value else ""
    # A condition may be on any column, such as one of names. A decision's values are nobody's own.
    known = list_values(values, hides_rare=setting in ("where", "derive"))
    return InputError(
        f"{mention(setting)} names {quoted(value)}, which never occurs in the column "
        f"{quoted(column)}. Its values are {known}.{hint}"
    )


def list_values(
    values: Values, raws: Collection[Any] | None = None, hides_rare: bool = False
) -> str:
    """List values with their counts, commonest first. Rare ones that may be names are not shown."""
    counts: Counter[str] = Counter()
    for raw in values if raws is None else raws:
        text = as_text(raw)
        counts["empty" if text is None else quoted(text)] += values[raw]
    fewest = MIN_GROUP if hides_rare or are_personal(values) else 0
    shown = [text for text in counts if counts[text] >= fewest]
    shown.sort(key=lambda text: (-counts[text], text))
    words = [f"{text} ({counts[text]:,})" for text in shown]
    if hidden := len(counts) - len(shown):
        words.append(f"{counted(hidden, 'value')} too rare to show")
    return listed(words)


def are_personal(values: Values) -> bool:
    """Whether the rare values may be names or the like, which no message should show."""
    rare = [people for people in values.values() if people < MIN_GROUP]
    return len(rare) > MOST_STRAYS or 2 < len(values) == sum(values.values())
