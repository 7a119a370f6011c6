import itertools
import threading

import pytest

from fairflag.progress import listening
from fairflag.threads import interruptible, on_all_cores


def test_results_come_in_order_with_progress():
    heard = []
    with listening(lambda *step: heard.append(step)):
        assert list(on_all_cores(lambda job: job * job, range(30), "Squaring")) == [
            job * job for job in range(30)
        ]
    assert heard == [("Squaring", done, 30) for done in range(1, 31)]


def test_an_endless_job_gives_up_when_its_caller_stops(monkeypatch):
    monkeypatch.setattr("fairflag.threads.core_count", lambda: 2)
    started, steps = threading.Event(), 10**9

    def work(job):
        if job == 0:
            started.wait(30)
            raise KeyboardInterrupt
        for step in interruptible(itertools.islice(itertools.count(), steps)):
            reached[0] = step
            started.set()

    reached = [0]
    with pytest.raises(KeyboardInterrupt):
        list(on_all_cores(work, [0, 1]))
    assert reached[0] < steps - 1
