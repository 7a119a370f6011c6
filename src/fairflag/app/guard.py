"""Serve only the person who started the app, and only to the app's own pages."""

import secrets
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.utils import redirect
from werkzeug.wrappers import Request, Response

LOOPBACK = "127.0.0.1"
_TOKEN_BYTES = 18  # 144 bits, in 24 characters.
_READING_METHODS = ("GET", "HEAD")
_REFUSAL = "This is not the address that `fairflag app` printed. Copy it from the terminal.\n"

# No page may load, or send to, anything but the app.
_NOTHING_ELSE = "default-src 'none'; base-uri 'none'; frame-ancestors 'self'; img-src data:"
PAGE_POLICY = (
    f"{_NOTHING_ELSE}; style-src 'self'; script-src 'self'; connect-src 'self'; "
    "frame-src 'self'; form-action 'self'"
)
REPORT_POLICY = f"{_NOTHING_ELSE}; style-src 'unsafe-inline'; form-action 'none'"
HEADERS = {
    "Cache-Control": "no-store",  # Pages hold personal data, which the browser must not keep.
    "Content-Security-Policy": PAGE_POLICY,
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # With none at all, a browser hides a form's origin too.
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Mounts an application under a random token, and refuses every request without it.

    The token is in the path and not in a cookie, which a browser would also send to every other
    program that listens on this machine.
    """

    def __init__(self, application: WSGIApplication) -> None:
        self._application = application
        self.token = secrets.token_urlsafe(_TOKEN_BYTES)
        self._tickets: set[str] = set()

    def ticket(self) -> str:
        """A stand-in for the token that works once, for a command line that others can see."""
        ticket = secrets.token_urlsafe(_TOKEN_BYTES)
        self._tickets.add(ticket)
        return ticket

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        return self._handler(Request(environ))(environ, start_response)

    def _handler(self, request: Request) -> WSGIApplication:
        environ = request.environ
        refusal = Response(_REFUSAL, 403, HEADERS)
        # Another site can point its own name at this machine, but cannot change the Host header.
        host = request.headers.get("Host", "")
        name, _, _ = host.partition(":")
        if name not in (LOOPBACK, "localhost"):
            return refusal
        if request.method not in _READING_METHODS and request.origin != f"http://{host}":
            return refusal

        first, _, rest = environ["PATH_INFO"].removeprefix("/").partition("/")
        if first in self._tickets:
            self._tickets.discard(first)
            return redirect(f"/{self.token}/")
        if not secrets.compare_digest(first.encode(), self.token.encode()):
            return refusal
        environ["SCRIPT_NAME"] = f"/{self.token}"
        environ["PATH_INFO"] = f"/{rest}"
        return self._application
