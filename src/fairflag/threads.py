"""Run work on all cores, with results that do not depend on how many there are."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from typing import TypeVar

from fairflag.progress import advance

Job = TypeVar("Job")
Result = TypeVar("Result")

_worker = threading.local()


def core_count() -> int:
    """The cores that this process may use, or NUMBA_NUM_THREADS where that is set."""
    import numba

    cores = numba.config.NUMBA_DEFAULT_NUM_THREADS  # type: ignore[attr-defined]
    return int(os.environ.get("NUMBA_NUM_THREADS") or cores)


def on_all_cores(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    task: str = "Searching",
    most_at_once: int | None = None,
) -> Iterator[Result]:
    """Yield ``work(job)`` for each job in order, computed on threads.

    Threads compile several times faster than Numba's parallel loops, and are safe to start from
    other threads. Ctrl-C waits for the jobs under way, so long ones use `interruptible`.
    """
    if len(jobs) == 1:
        yield work(jobs[0])
        return
    cores = min(core_count(), most_at_once or core_count())
    stopped = threading.Event()
    pool = ThreadPoolExecutor(cores, initializer=lambda: setattr(_worker, "stopped", stopped))
    pending: deque[Future[Result]] = deque()
    try:
        for done in range(len(jobs)):
            ahead = jobs[done + len(pending) : done + 4 * cores]
            pending.extend(pool.submit(work, job) for job in ahead)
            yield pending.popleft().result()
            advance(task, done + 1, len(jobs))
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)


def stoppable(work: Callable[[], Result], stop: Callable[[], object]) -> Result:
    """Run a library's long call on another thread, so that this one still hears signals."""
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        try:
            while wait([running], 0.1).not_done:
                pass
        finally:
            while not running.done():
                stop()
                wait([running], 0.1)
    return running.result()


def interruptible(steps: Iterable[Job]) -> Iterator[Job]:
    """Yield the steps of a job of `on_all_cores`, and give up if its caller has stopped."""
    stopped = getattr(_worker, "stopped", None)
    for step in steps:
        if stopped is not None and stopped.is_set():
            raise CancelledError
        yield step
