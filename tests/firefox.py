"""Drive Debian's Firefox over WebDriver BiDi. Playwright drives only a build of its own."""

import json
import re
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect


class Tab:
    """The few methods of Playwright's page that the layout tests use."""

    def __init__(self, socket):
        self.socket = socket
        self._ask("session.new", capabilities={})
        self.context = self._ask("browsingContext.create", type="tab")["context"]

    def goto(self, url):
        self._ask("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def set_viewport_size(self, size):
        self._ask("browsingContext.setViewport", context=self.context, viewport=size)

    def evaluate(self, expression):
        target, script = {"context": self.context}, f"JSON.stringify({expression})"
        answer = self._ask("script.evaluate", expression=script, target=target, awaitPromise=False)
        return json.loads(answer["result"]["value"])

    def _ask(self, method, **params):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(self.socket.recv(60))
        assert reply["type"] == "success", reply
        return reply["result"]


@contextmanager
def firefox_tab(program, profile):
    # Offline mode would close the port that it is driven by, so name lookups are switched off.
    (profile / "user.js").write_text('user_pref("network.dns.disabled", true);', encoding="utf-8")
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            lines = (re.search(r"ws://\S+", line) for line in process.stderr)
            with connect(f"{next(filter(None, lines))[0]}/session", proxy=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()
