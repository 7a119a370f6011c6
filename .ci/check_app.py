"""Audit the demo's claims in the app that another Python has installed: check_app.py PYTHON."""

import sys
from urllib.parse import urljoin

from benchmarks.app_visitor import Visitor, fetch, running_app

with running_app(python=sys.argv[1]) as (_, address):
    for name in ("app.css", "app.js", "patch.js"):
        assert fetch(urljoin(address, f"static/{name}")).status == 200, name
    tab = Visitor(address).press("Try the demo").press("Next").press("Next")
    report = tab.press("Run the audit").wait_for_report().download("Download the report")
    assert b"Disparity found" in report
