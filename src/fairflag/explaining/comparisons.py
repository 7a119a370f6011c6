"""Choose the gaps to explain, and who is on the other side of each."""

from dataclasses import replace

from fairflag.auditing.follow_up import plainest_first, reference_slots, values_against
from fairflag.auditing.groups import Group
from fairflag.auditing.steps import AuditRun
from fairflag.settings.follow_ups import ExplainSettings


def gaps_to_explain(run: AuditRun, settings: ExplainSettings) -> list[Group]:
    """The group that the user named, or else the audit's, with the strongest evidence first.

    Values are set against their attribute's reference. "Everyone else" is a mixture, whose own
    make-up would be part of the explanation.
    """
    references = {} if settings.against_rest else reference_slots(run)
    if settings.group:
        group = run.measurer.space.named_group(settings.group, settings.against)
        reference = _reference_for(group, references)
        if group.is_pair or reference is None:
            return [group]
        return [Group(group.layout, group.mask, against=reference)]

    groups = []
    for group in run.leading_groups():
        reference = _reference_for(group, references)
        if reference is not None:
            groups += values_against(group, reference, run)
        elif group.is_pair and settings.against_rest:
            groups.append(Group(group.layout, group.mask))
        else:
            groups.append(group)
    return plainest_first(replace(run, groups=groups).leading_groups())


def _reference_for(group: Group, references: dict[int, int]) -> int | None:
    """The reference of the only attribute that the group names, unless the group holds it."""
    if len(group.named) != 1 or group.excepted:
        return None
    reference = references.get(group.named[0])
    return None if reference is None or group.mask[reference] else reference
