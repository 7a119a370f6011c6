"""Find the browsers, and start Chromium so that it makes no request of its own."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def installed(program):
    return shutil.which(program) or pytest.skip(f"{program} is not on PATH")


@contextmanager
def chromium():
    program = installed("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)
