"""Run work on all cores, with results that do not depend on how many there are."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from typing import TypeVar

from fairflag.progress import advance

Job = TypeVar("Job")
Output = TypeVar("Output")

# Each core has this many jobs queued: enough never to wait, and few enough to bound the results
# that are held at once.
_JOBS_AHEAD = 4
_SECONDS_BETWEEN_LOOKS = 0.1

# In a thread of `on_all_cores`, this has the event that says that its caller has `stopped`.
_worker = threading.local()


def core_count() -> int:
    """The cores that this process may use, or NUMBA_NUM_THREADS where that is set."""
    import numba

    cores = numba.config.NUMBA_DEFAULT_NUM_THREADS  # type: ignore[attr-defined]
    return int(os.environ.get("NUMBA_NUM_THREADS") or cores)


def on_all_cores(
    work: Callable[[Job], Output],
    jobs: Sequence[Job],
    task: str = "Searching",
    most_at_once: int | None = None,
) -> Iterator[Output]:
    """Yield ``work(job)`` for each job in order, computed on threads.

    Threads compile several times faster than Numba's parallel loops, and are safe to start from
    other threads. Ctrl-C waits for the jobs under way, so long ones use `interruptible`.
    """
    if len(jobs) <= 1:
        yield from map(work, jobs)
        return
    cores = core_count()
    if most_at_once is not None:
        cores = min(cores, most_at_once)
    stopped = threading.Event()

    def watch_for_stop() -> None:
        _worker.stopped = stopped

    pool = ThreadPoolExecutor(cores, initializer=watch_for_stop)
    pending: deque[Future[Output]] = deque()
    try:
        for done in range(len(jobs)):
            submitted = done + len(pending)
            for job in jobs[submitted : done + _JOBS_AHEAD * cores]:
                pending.append(pool.submit(work, job))
            yield pending.popleft().result()
            advance(task, done + 1, len(jobs))
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)


def stoppable(work: Callable[[], Output], stop: Callable[[], object]) -> Output:
    """Run a library's long call on another thread, so that this one still hears signals."""
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        try:
            while wait([running], _SECONDS_BETWEEN_LOOKS).not_done:
                pass
        finally:
            # A request to stop is lost if it comes before the call has begun, so it is repeated.
            while not running.done():
                stop()
                wait([running], _SECONDS_BETWEEN_LOOKS)
    return running.result()


def interruptible(steps: Iterable[Job]) -> Iterator[Job]:
    """Yield the steps of a job of `on_all_cores`, and give up if its caller has stopped."""
    stopped = getattr(_worker, "stopped", None)
    for step in steps:
        if stopped is not None and stopped.is_set():
            raise CancelledError
        yield step
