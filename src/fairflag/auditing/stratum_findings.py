"""Choose the gaps inside single strata that are worth a finding."""

from dataclasses import replace

from fairflag.auditing.clearance import Clearing
from fairflag.auditing.groups import Group
from fairflag.auditing.selection import MOST_FINDINGS, Chosen
from fairflag.auditing.space import SearchSpace


def stratum_findings(space: SearchSpace, clearing: Clearing) -> list[Chosen]:
    """The strongest few. No two of them name the same attribute in the same stratum."""
    candidates = []
    for group, gap in clearing.stratum_gaps():
        if _spares_only_passed_over(space, group):
            continue
        chosen = Chosen(
            _as_pair_if_possible(space, group),
            family=space.family_of(group),
            score=gap.score,
            price=group.price(space.values.ordered),
            critical=gap.critical,
            p_value=gap.p_value,
            stratum=gap.stratum,
        )
        candidates.append(chosen)
    # Within a stratum, a pair says most plainly who is burdened.
    candidates.sort(key=lambda chosen: (not chosen.group.is_pair, chosen.price - chosen.score))

    told: set[tuple[int | None, int]] = set()
    distinct = []
    for chosen in candidates:
        subjects = {(chosen.stratum, attribute) for attribute in chosen.group.named}
        if told.isdisjoint(subjects):
            told |= subjects
            distinct.append(chosen)
    distinct.sort(key=lambda chosen: chosen.price - chosen.score)
    return [_limited(space, chosen) for chosen in distinct[:MOST_FINDINGS]]


def _spares_only_passed_over(space: SearchSpace, group: Group) -> bool:
    if group.is_pair:
        return bool(space.values.is_passed_over[group.against])
    return group.excepted and bool(space.values.is_passed_over[group.named_slots].all())


def _as_pair_if_possible(space: SearchSpace, group: Group) -> Group:
    """Where an attribute has two values, one against everyone else is one against the other."""
    attribute = group.named[0]
    if group.is_pair or len(group.named) > 1 or space.cells.sizes[attribute] != 2:
        return group
    [named] = group.named_slots
    first = space.layout.offsets[attribute]
    other = first + 1 if named == first else first
    if group.excepted:
        return Group.pair(space.layout, other, named)
    return Group.pair(space.layout, named, other)


def _limited(space: SearchSpace, chosen: Chosen) -> Chosen:
    within = space.cells.strata == chosen.stratum
    return chosen._replace(group=replace(chosen.group.simplest(), within=within))
