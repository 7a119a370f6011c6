"""Who gains and who loses flags when one detector takes the place of another."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from fairflag.comparing.result import Comparison, GroupFlags, MethodResult
from fairflag.report import figures
from fairflag.report.audit.privacy import Disclosure, cover
from fairflag.report.blocks import Table
from fairflag.report.wording import describe_group, text_of

Hidden = Mapping[str, set[str | None]]

MIN_GROUP = 10
MOST_ROWS = 60
HEADER = ["Group", "People", "Rate before", "Rate after", "Added", "Removed", "Change"]


def hidden_values(comparison: Comparison) -> Hidden:
    """The values hidden for any method, since one method's table gives another's counts too."""
    hidden: dict[str, set[str | None]] = defaultdict(set)
    for method in comparison.methods:
        least = method.audit.min_group if method.audit else MIN_GROUP
        for name, groups in _by_attribute(method).items():
            hidden[name].update(group.value for group in cover(groups, least))
        for name, values in Disclosure(method.audit).hidden.items() if method.audit else ():
            hidden[name] |= values
    return hidden


def moves_table(method: MethodResult, hidden: Hidden) -> Table:
    """Each group's flags before and after. Those that are hidden, or move least, share a row."""
    attributes = _by_attribute(method)
    most = max(MOST_ROWS // len(attributes), 2)
    rows = []
    for name, groups in attributes.items():
        shown = [group for group in groups if group.value not in hidden[name]]
        shown = sorted(shown, key=lambda group: -abs(_change(group)))[:most]
        rows += [_row(_label(g), [g]) for g in sorted(shown, key=_change, reverse=True)]
        if rest := [group for group in groups if group not in shown]:
            others = figures.counted(len(rest), "other value")
            rows.append(_row(f"{text_of(name)}: {others} together", rest))
    return Table("Who gains or loses flags", HEADER, rows)


def largest_moves(method: MethodResult, hidden: Hidden) -> str:
    """The group that gains most flags and the one that loses most, to follow "Against X,"."""
    shown = [group for group in method.groups if group.value not in hidden[group.attribute]]
    ranked = sorted(shown, key=_change)
    sentences = [f"it adds {figures.counted(method.added, 'flag')} and removes {method.removed:,}."]
    if ranked and (change := _change(ranked[0])) < 0:
        sentences.append(f"Flags fall most where {_label(ranked[0])} ({change:+,}).")
    if ranked and (change := _change(ranked[-1])) > 0:
        sentences.append(f"They rise most where {_label(ranked[-1])} ({change:+,}).")
    return " ".join(sentences)


def _by_attribute(method: MethodResult) -> dict[str, list[GroupFlags]]:
    groups = defaultdict(list)
    for group in method.groups:
        groups[group.attribute].append(group)
    return groups


def _row(label: str, groups: Sequence[GroupFlags]) -> list[str]:
    people, after = sum(g.rows for g in groups), sum(g.flagged for g in groups)
    added, removed = sum(g.added for g in groups), sum(g.removed for g in groups)
    rates = [figures.percent(flags, people) for flags in (after - added + removed, after)]
    change = f"{added - removed:+,}" if added != removed else "0"
    return [label, f"{people:,}", *rates, f"{added:,}", f"{removed:,}", change]


def _label(group: GroupFlags) -> str:
    return describe_group({group.attribute: [group.value]})


def _change(group: GroupFlags) -> int:
    return group.added - group.removed
