"""Run a study on a thread of its own, so that a page can watch it and stop it."""

import logging
import threading
import zlib
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import fairflag
from fairflag.app.drafts import Draft
from fairflag.errors import InputError
from fairflag.progress import listening
from fairflag.settings.plans import Plan

if TYPE_CHECKING:
    from fairflag.studies.result import Study

WARM_UP_ROWS = 20_000  # Enough for a finding, and so for every kernel that an audit uses.

_warmed_up = threading.Event()
_warmed_up.set()


@dataclass(frozen=True)
class Finished:
    """A `study`, its report as a `page`, and the `plan` and `draft` that it was made from."""

    study: "Study"
    page: bytes
    plan: Plan
    draft: Draft

    @property
    def version(self) -> int:
        """Tells a page whether the report in its frame is still the one to show."""
        return zlib.crc32(self.page)


class Run:
    """It starts at once. It ends by calling `on_finish`, with an `error`, or by being cancelled."""

    def __init__(
        self,
        draft: Draft,
        plan: Plan,
        earlier: Finished | None,
        on_finish: Callable[[Finished], None],
    ) -> None:
        self.draft = draft
        self.plan = plan
        self.error: InputError | None = None
        self.is_cancelled = False
        self._progress: tuple[str, float | None] = ("Reading the table", None)
        self._on_finish = on_finish
        self._turn = threading.Lock()
        self._ended = threading.Event()
        threading.Thread(target=self._work, args=[earlier], daemon=True).start()

    @property
    def is_running(self) -> bool:
        return not self._ended.is_set()

    @property
    def progress(self) -> tuple[str, float | None]:
        """The task in hand, and the share of it that is done if that is known."""
        task, share = self._progress
        if share is None and not _warmed_up.is_set():
            return "Preparing the search. This happens once for each install", None
        return task, share

    def wait(self, seconds: float) -> None:
        self._ended.wait(seconds)

    def cancel(self) -> None:
        """It counts as ended from now on. The thread stops at its next step."""
        with self._turn:
            self.is_cancelled |= self.is_running
            self._ended.set()

    def _listen(self, task: str, done: int, total: int) -> None:
        if self.is_cancelled:
            raise CancelledError
        self._progress = (task, done / total if done else None)

    def _work(self, earlier: Finished | None) -> None:
        try:
            finished = self._study(earlier)
            with self._turn:
                if not self.is_cancelled:
                    self._on_finish(finished)
                    self._ended.set()
        except CancelledError:
            pass
        except InputError as error:
            self.error = error.with_traceback(None)
        except BaseException as error:  # A panic in Polars is no Exception.
            if not self.is_cancelled:
                logging.getLogger(__name__).exception("The study failed.")
            self.error = InputError(
                f"The study stopped on a fault in fairflag: {error!r}. The terminal has the "
                "details. Your settings are kept."
            )
        finally:
            self._ended.set()

    def _study(self, earlier: Finished | None) -> Finished:
        table = self.draft.table
        assert table is not None
        attached = self.draft.attached
        is_alike = earlier and (earlier.draft.table, earlier.draft.attached) == (table, attached)
        reusable = earlier.study if earlier and is_alike else None
        files = {name: each.files for name, each in attached.items()}
        with listening(self._listen):
            study = fairflag.study(self.plan, table.files, attached=files, earlier=reusable)
            self._progress = ("Writing the report", 1.0)
            page = study.to_html().encode("utf-8", "backslashreplace")
        return Finished(study, page, self.plan, self.draft)


def warm_up() -> None:
    """Compile the search, or load it, while the user is still choosing columns."""
    from fairflag.datasets import CLAIM_ATTRIBUTES, simulate_claims

    _warmed_up.clear()
    keywords = {"protected": [*CLAIM_ATTRIBUTES, "income"], "score": "employers", "above": 2}
    try:
        with suppress(RuntimeError):  # The app was stopped meanwhile, and Python starts no thread.
            fairflag.study(Plan(keywords=keywords), simulate_claims(WARM_UP_ROWS)).to_html()
    finally:
        _warmed_up.set()
