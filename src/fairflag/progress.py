"""How long work tells whoever is listening what it is doing. The library itself prints nothing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int], None]

# A context variable keeps two threads' or two requests' listeners apart.
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Call ``listener(task, done, total)`` as work inside the block advances."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def advance(task: str, done: int, total: int) -> None:
    """Report that `done` of the `total` steps of `task` are finished."""
    listener = _listener.get()
    if listener is not None:
        listener(task, done, total)
