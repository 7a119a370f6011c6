"""The studies that are open. Each has an address of its own, and lives only in memory."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field

from fairflag.app.drafts import Draft
from fairflag.app.runs import Finished, Run
from fairflag.app.tries import Tries
from fairflag.errors import InputError
from fairflag.settings.plans import Plan

_KEY_BYTES = 4  # The token keeps strangers out. This only tells studies apart.


@dataclass
class Workspace:
    """One study, with every one of its `drafts`. A page knows which of them it shows."""

    key: str
    drafts: list[Draft]
    tries: Tries = field(default_factory=Tries)
    run: Run | None = None
    finished: Finished | None = None

    @property
    def draft(self) -> Draft:
        return self.drafts[-1]

    @property
    def revision(self) -> int:
        return len(self.drafts) - 1

    @property
    def plan(self) -> Plan:
        """What would be run, and what is saved."""
        return self.tries.written_into(self.draft)

    @property
    def current_report(self) -> Finished | None:
        """The last report, unless anything has changed since."""
        finished = self.finished
        return finished if finished and self._is_current(finished.draft) else None

    @property
    def current_error(self) -> InputError | None:
        """Why the last run failed, unless anything has changed since."""
        return self.run.error if self.run and self._is_current(self.run.draft) else None

    def revise(self, draft: Draft) -> None:
        if draft != self.draft:
            self.drafts.append(draft)

    def unused_part_key(self) -> int:
        return 1 + max(key for draft in self.drafts for key in draft.part_keys)

    def start_run(self) -> Run:
        self.cancel_run()
        self.run = Run(self.draft, self.plan, self.finished, self._finish)
        return self.run

    def cancel_run(self) -> None:
        if self.run:
            self.run.cancel()

    def _finish(self, finished: Finished) -> None:
        self.tries.note(finished.draft)
        self.finished = finished

    def _is_current(self, draft: Draft) -> bool:
        now = self.draft
        has_same_files = draft.table is now.table and draft.attached == now.attached
        return has_same_files and draft.settled_plan == now.settled_plan


class Workspaces:
    """All that are open. The `first` is that of the command line's files, until it is shown."""

    def __init__(self) -> None:
        self.first: Workspace | None = None
        self._by_key: dict[str, Workspace] = {}

    def __iter__(self) -> Iterator[Workspace]:
        return iter(list(self._by_key.values()))

    def get(self, key: str) -> Workspace | None:
        return self._by_key.get(key)

    def add(self, draft: Draft) -> Workspace:
        workspace = Workspace(secrets.token_hex(_KEY_BYTES), [draft])
        if draft.is_saved:
            workspace.tries.note(draft)
        self._by_key[workspace.key] = workspace
        return workspace

    def as_seen(self, workspace: Workspace, revision: int) -> Workspace:
        """The workspace, or a copy as it was at this revision if another tab has changed it."""
        if revision not in range(workspace.revision):
            return workspace
        copy = self.add(workspace.drafts[revision])
        copy.drafts = workspace.drafts[: revision + 1]
        copy.tries = Tries(dict(workspace.tries.seen))
        copy.finished = workspace.finished
        return copy

    def close(self, workspace: Workspace) -> None:
        workspace.cancel_run()
        self._by_key.pop(workspace.key, None)

    def cancel_runs(self) -> None:
        for workspace in self:
            workspace.cancel_run()
