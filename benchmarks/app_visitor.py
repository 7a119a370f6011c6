"""Use the app as a browser without scripts would: read a page, fill in its form, press a button."""

import io
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from bs4 import BeautifulSoup
from werkzeug.datastructures import FileStorage, MultiDict
from werkzeug.test import encode_multipart

LONGEST_RUN_SECONDS = 600
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextmanager
def running_app(*words, python=sys.executable, **options):
    """Start `fairflag app`, and give its process and its address."""
    command = [python, "-m", "fairflag", "app", "--no-browser", *map(str, words)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.terminate()


def fetch(address, body=None, headers=None):
    """The response, whatever its status."""
    try:
        return _DIRECT.open(urllib.request.Request(address, body, headers or {}))
    except urllib.error.HTTPError as response:
        return response


class Visitor:
    """One tab, which `visits` the address at once unless told not to."""

    def __init__(self, address, visits=True):
        self.home = address
        if visits:
            self.visit(address)

    def visit(self, address, body=None, headers=None):
        with fetch(urljoin(self.home, address), body, headers) as response:
            html = response.read()
        self.status = response.status
        self.address = response.url
        self.page = BeautifulSoup(html, "html.parser")
        return self

    def reload(self):
        return self.visit(self.address)

    def follow(self, name):
        return self.visit(self._named("a", name)["href"])

    def download(self, name):
        with fetch(urljoin(self.home, self._named("a", name)["href"])) as response:
            return response.read()

    def upload(self, *paths):
        return self._post(self.address, [("files", _as_upload(path)) for path in paths])

    def enter(self, press=None, **entries):
        """Send the form with some fields changed. A field's hyphens are written as underscores."""
        button = self._named("button", press) if press else None
        form = (button and button.find_parent("form")) or self.page.select_one("#page")
        values = MultiDict(_values_of(form))
        for key, entered in entries.items():
            name = key if form.find(attrs={"name": key}) else key.replace("_", "-")
            assert form.find(attrs={"name": name}), f"The page has no field {name}."
            entered = _as_upload(entered) if isinstance(entered, Path) else entered
            values.setlist(name, entered if isinstance(entered, list) else [entered])
        if button and button.get("name"):
            values[button["name"]] = button["value"]
        return self._post(form.get("action") or self.address, values.items(multi=True))

    def press(self, name):
        return self.enter(press=name)

    def wait_for_report(self):
        deadline = time.monotonic() + LONGEST_RUN_SECONDS
        while running := self.page.select_one("#running"):
            assert time.monotonic() < deadline
            fetch(urljoin(self.home, running["data-progress"])).close()
            self.reload()
        return self

    def text(self, selector="main"):
        return " ".join(" ".join(part.get_text(" ") for part in self.page.select(selector)).split())

    def values(self, name):
        """What the form would send for one field."""
        return MultiDict(_values_of(self.page.select_one("#page"))).getlist(name)

    def _named(self, tag, name):
        for element in self.page.select(tag):
            if name in (element.get("aria-label") or " ".join(element.get_text(" ").split())):
                return element
        raise AssertionError(f"There is no {tag} called {name!r} in: {self.text()}")

    def _post(self, address, values):
        boundary, body = encode_multipart(MultiDict(values))
        headers = {
            "Content-Type": f"multipart/form-data; boundary={boundary}",
            "Origin": f"http://{urlsplit(self.home).netloc}",
        }
        return self.visit(address, body, headers)


def _as_upload(path):
    return FileStorage(io.BytesIO(path.read_bytes()), path.name)


def _values_of(form):
    for field in form.select("input[name], select[name], textarea[name]"):
        if field.name == "select":
            yield field["name"], (field.select_one("[selected]") or field.option)["value"]
        elif field.name == "textarea":
            yield field["name"], field.text
        elif field["type"] in ("checkbox", "radio"):
            if field.has_attr("checked"):
                yield field["name"], field.get("value", "on")
        elif field["type"] != "file":
            yield field["name"], field.get("value", "")
