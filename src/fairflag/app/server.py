"""Listen on this machine, and leave nothing behind on stopping."""

import logging
import signal
import tempfile
import threading
import webbrowser
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from waitress.channel import HTTPChannel
from waitress.server import BaseWSGIServer, create_server
from waitress.task import ErrorTask
from waitress.utilities import RequestEntityTooLarge

from fairflag.app.guard import LOOPBACK, Guard
from fairflag.app.opening import MOST_UPLOADED_BYTES, TOO_LARGE, open_paths
from fairflag.app.runs import warm_up
from fairflag.app.site import create_site
from fairflag.app.workspaces import Workspaces
from fairflag.errors import InputError

THREADS = 8  # Counting a large file holds one for seconds, while other tabs go on.
_FORM_BYTES = 1_000_000  # What a request holds besides its files.
# Windows has no SIGHUP, and sends SIGBREAK when its console is closed.
_STOPPING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


class Server:
    """The app, listening at its `address`. It starts with a study of any files at these `paths`."""

    def __init__(self, paths: Sequence[str] = (), port: int = 0) -> None:
        self._workspaces = Workspaces()
        if paths:
            self._workspaces.first = self._workspaces.add(open_paths(paths))
        self._guard = Guard(create_site(self._workspaces))
        try:
            waitress = create_server(
                self._guard,
                host=LOOPBACK,
                port=port,
                threads=THREADS,
                ident="fairflag",
                max_request_body_size=MOST_UPLOADED_BYTES + _FORM_BYTES,
            )
        except OSError as error:
            raise InputError(f"Cannot listen on port {port}: {error.strerror}.") from error
        assert isinstance(waitress, BaseWSGIServer)  # One address makes one server.
        waitress.channel_class = _Channel
        self._waitress = waitress
        self._origin = f"http://{LOOPBACK}:{waitress.effective_port}"  # type: ignore[attr-defined]
        self.address = f"{self._origin}/{self._guard.token}/"

    def open_in_browser(self) -> None:
        address = f"{self._origin}/{self._guard.ticket()}/"
        # Some browsers hold their caller until they are closed.
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    def run(self) -> None:
        """Answer requests until Ctrl-C."""
        try:
            self._waitress.run()
        finally:
            self._workspaces.cancel_runs()
            self._waitress.close()


def serve(
    paths: Sequence[str], port: int, opens_browser: bool, announce: Callable[[str], None]
) -> None:
    """Run the app until a signal stops it. `announce` is given its address."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # A short wait is no fault.
    for name in _STOPPING_SIGNALS:
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.default_int_handler)
    with _private_temporary_folder():
        server = Server(paths, port)
        threading.Thread(target=warm_up, daemon=True).start()
        with suppress(KeyboardInterrupt):
            announce(server.address)
            if opens_browser:
                server.open_in_browser()
            server.run()


@contextmanager
def _private_temporary_folder() -> Iterator[None]:
    """Waitress, Flask and the readers all keep their copies where `tempfile` says."""
    usual = tempfile.tempdir
    with tempfile.TemporaryDirectory(prefix="fairflag-", ignore_cleanup_errors=True) as folder:
        tempfile.tempdir = folder
        try:
            yield
        finally:
            tempfile.tempdir = usual


class _ErrorTask(ErrorTask):
    """Waitress refuses a large upload from its headers alone. This adds the way round."""

    def execute(self) -> None:
        error = getattr(self.request, "error", None)
        if isinstance(error, RequestEntityTooLarge):
            error.body = TOO_LARGE
        super().execute()


class _Channel(HTTPChannel):
    error_task_class = _ErrorTask
