"""Drive Debian's Firefox over WebDriver BiDi. Playwright drives only a build of its own."""

import json
import re
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect


class Tab:
    """The few methods of Playwright's page that the tests use."""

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
        assert answer["type"] == "success", answer
        return json.loads(answer["result"].get("value", "null"))

    def set_input_files(self, selector, path):
        locator = {"type": "css", "value": selector}
        found = self._ask("browsingContext.locateNodes", context=self.context, locator=locator)
        element = {"sharedId": found["nodes"][0]["sharedId"]}
        self._ask("input.setFiles", context=self.context, element=element, files=[str(path)])

    def _ask(self, method, **params):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(self.socket.recv(60))
        assert reply["type"] == "success", reply
        return reply["result"]


@contextmanager
def firefox_tab(program, profile):
    """A tab whose downloads go to the `profile`'s folder."""
    preferences = {
        # Offline mode would close the port that it is driven by, so name lookups are switched off.
        "network.dns.disabled": True,
        "browser.download.folderList": 2,  # The folder that is named next.
        "browser.download.dir": str(profile),
    }
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in preferences.items())
    (profile / "user.js").write_text("\n".join(lines), encoding="utf-8")
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            lines = (re.search(r"ws://\S+", line) for line in process.stderr)
            with connect(f"{next(filter(None, lines))[0]}/session", proxy=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()
