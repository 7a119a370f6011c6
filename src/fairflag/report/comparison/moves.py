"""Who gains and who loses flags when one detector takes the place of another."""

from collections.abc import Iterator

from fairflag.modelling.comparing.result import Comparison, GroupFlags, MethodResult
from fairflag.report.audit.scorecard import scorecard_of
from fairflag.report.blocks import TextTable
from fairflag.report.figures import Figure, count, percent
from fairflag.report.wording import describe_group, pooled, text_of
from fairflag.text import counted

Hidden = dict[str, dict[str | None, bool]]  # Whether each hidden value may be named.

MOST_ROWS = 60
HEADER = ["Group", "People", "Rate before", "Rate after", "Added", "Removed", "Change"]


def hidden_values(comparison: Comparison) -> Hidden:
    """The values hidden for any method, since one method's table gives another's counts too."""
    audits = [scorecard_of(m.audit).view.disclosure for m in comparison.methods if m.audit]
    least = comparison.reading.settings["min_group"]
    hidden: Hidden = {name: {} for name in comparison.protected}
    for group in comparison.methods[0].groups:
        if group.rows < least or not all(
            a.shows_group({group.attribute: [group.value]}) for a in audits
        ):
            hidden[group.attribute][group.value] = group.rows >= least
    return hidden


def moves_table(method: MethodResult, hidden: Hidden) -> TextTable:
    """Each group's flags before and after. Those that are hidden, or move least, share a row."""
    rows = []
    for label, groups in _lines(method, hidden, max(MOST_ROWS // len(hidden), 2)):
        people, after = sum(g.rows for g in groups), sum(g.flagged for g in groups)
        added, removed = sum(g.added for g in groups), sum(g.removed for g in groups)
        rates = [percent(flags, people) for flags in (after - added + removed, after)]
        change = Figure(f"{added - removed:+,}" if added != removed else "0", added - removed)
        rows.append([label, count(people), *rates, count(added), count(removed), change])
    return TextTable("Who gains or loses flags", HEADER, rows)


def largest_moves(method: MethodResult, hidden: Hidden) -> str:
    """The group that gains most flags and the one that loses most, to follow "Against X,"."""
    lines = _lines(method, hidden, len(method.groups))
    changes = sorted((sum(map(_change, groups)), label) for label, groups in lines)
    (fall, loser), (rise, gainer) = changes[0], changes[-1]
    text = f"it adds {counted(method.added, 'flag')} and removes {method.removed:,}."
    if fall < 0:
        text += f" Flags fall most where {loser} ({fall:+,})."
    if rise > 0:
        text += f" They rise most where {gainer} ({rise:+,})."
    return text


def _lines(
    method: MethodResult, hidden: Hidden, most: int
) -> Iterator[tuple[str, list[GroupFlags]]]:
    for name in hidden:
        groups = [group for group in method.groups if group.attribute == name]
        shown = [group for group in groups if group.value not in hidden[name]]
        shown = sorted(shown, key=lambda group: -abs(_change(group)))[:most]
        for group in sorted(shown, key=_change, reverse=True):
            yield describe_group({name: [group.value]}), [group]
        given = set(shown)
        if rest := [group for group in groups if group not in given]:
            named = [(group.value, hidden[name].get(group.value, True)) for group in rest]
            yield f"{text_of(name)} is {pooled(named)}", rest


def _change(group: GroupFlags) -> int:
    return group.added - group.removed
