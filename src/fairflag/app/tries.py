"""Count how often each part is run with settings that it has not had before."""

import json
from dataclasses import dataclass, field, replace

from fairflag.app.drafts import Draft
from fairflag.errors import InputError
from fairflag.settings.auditing import HidingSettings, NamingSettings
from fairflag.settings.plans import Part, Plan

# These change a report's words, and never a figure.
_ONLY_WORDS = {*NamingSettings.declared, *HidingSettings.declared}


@dataclass
class Tries:
    """The settings with which each part has been run, by the part's key."""

    seen: dict[int, frozenset[str]] = field(default_factory=dict)

    def note(self, draft: Draft) -> None:
        """Remember that this draft's report has been made."""
        plan = draft.settled_plan
        for key, part in zip(draft.part_keys, plan.parts, strict=False):
            self.seen[key] = self._seen_with(key, plan, part)

    def written_into(self, draft: Draft) -> Plan:
        """The draft's plan, with each part's `tries` as they will be once it has been run."""
        plan = draft.settled_plan
        parts = []
        for key, part in zip(draft.part_keys, plan.parts, strict=False):
            # The first run is no further try. A saved plan brings its own count.
            changes = max(len(self._seen_with(key, plan, part)) - 1, 0)
            parts.append(replace(part, tries=part.tries + changes))
        return replace(plan, parts=tuple(parts))

    def _seen_with(self, key: int, plan: Plan, part: Part) -> frozenset[str]:
        seen = self.seen.get(key, frozenset())
        try:
            recorded = plan.settings_of(part).recorded()
        except InputError:  # It cannot be run.
            return seen
        settings = {name: value for name, value in recorded.items() if name not in _ONLY_WORDS}
        return seen | {json.dumps(settings, sort_keys=True, default=str)}
