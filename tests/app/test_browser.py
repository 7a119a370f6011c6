"""Whole jobs in real browsers, from a file to a downloaded report."""

import json
import time
from contextlib import suppress

import pytest
from axe_playwright_python.sync_playwright import Axe
from browsers import chromium, installed
from firefox import firefox_tab
from pages import visible
from playwright.sync_api import Error as PlaywrightError

import fairflag
from fairflag.app import opening

pytestmark = [pytest.mark.browser, pytest.mark.slow]

AMSTERDAM = "amsterdam/20240308_CMs_LHR_SlimmeCheck.xlsx"
LONGEST_WAIT_SECONDS = 120  # A first run may have to compile the search.
IS_IDLE = "document.readyState == 'complete' && !document.querySelector('.busy, #running')"


class User:
    """Works a tab of either browser, and after each action waits for the page to answer."""

    def __init__(self, tab, download):
        self.tab = tab
        self._download = download

    def wait_for(self, expression):
        deadline = time.monotonic() + LONGEST_WAIT_SECONDS
        while time.monotonic() < deadline:
            with suppress(AssertionError, PlaywrightError):  # The page is being replaced.
                if self.tab.evaluate(f"!!({expression})"):
                    return
            time.sleep(0.02)
        pytest.fail(f"Never true: {expression}. The page says: {self.text('main')}")

    def text(self, selector):
        return " ".join(self.tab.evaluate(f"{_element(selector)}.textContent").split())

    def open(self, address, path):
        self.tab.goto(address)
        self.tab.set_input_files("#files", path)
        self.wait_for(f"document.querySelector('#page') && {IS_IDLE}")

    def do(self, action):
        self.tab.evaluate(f"(() => {{ {action} }})()")
        self.wait_for(IS_IDLE)

    def press(self, words):
        self.do(f"{_button(words)}.click()")

    def tick(self, name, *values):
        # One straight after another, as a quick hand would.
        boxes = (_element(f'[name="{name}"][value="{value}"]') for value in values)
        self.do(";".join(f"{box}.click()" for box in boxes))

    def choose(self, name, value):
        field = _element(f'[name="{name}"]')
        event = "new Event('input', {bubbles: true})"
        self.do(f"{field}.value = {json.dumps(value)}; {field}.dispatchEvent({event})")

    def report(self):
        """The downloaded report's text. The frame must show the same page, whole."""
        frame = _element("iframe")
        self.wait_for(f"{frame}.contentDocument.querySelector('main') && {frame}.style.height")
        self.wait_for(f"{frame}.contentDocument.body.scrollHeight <= {frame}.clientHeight")
        html = self._download(f"{_element('a.primary')}.click()")
        heading = self.tab.evaluate(f"{frame}.contentDocument.querySelector('h2').textContent")
        assert heading in visible(html)
        return visible(html)


def _element(selector):
    return f"document.querySelector({json.dumps(selector)})"


def _button(words):
    has_words = f"button => button.textContent.includes({json.dumps(words)})"
    return f"[...document.querySelectorAll('button')].find({has_words})"


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def in_chromium(browser, server):
    """It fails if a page asks anything of another address, or logs an error."""
    tab = browser.new_page()
    addresses = []
    errors = []
    tab.on("request", lambda request: addresses.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        tab.on(event, lambda happening: errors.append(str(happening)))

    def download(click):
        with tab.expect_download() as started:
            tab.evaluate(click)
        return started.value.path().read_text(encoding="utf-8")

    yield User(tab, download)
    tab.close()
    assert errors == []
    assert [address for address in addresses if not address.startswith(server.address)] == []


@pytest.fixture(scope="module")
def in_firefox(tmp_path_factory):
    profile = tmp_path_factory.mktemp("profile")

    def download(click):
        tab.evaluate(click)
        deadline = time.monotonic() + LONGEST_WAIT_SECONDS
        while time.monotonic() < deadline:
            for path in profile.glob("*-report.html"):
                if "</html>" in (html := path.read_text(encoding="utf-8")):
                    path.unlink()
                    return html
            time.sleep(0.05)
        pytest.fail("Firefox saved no report.")

    with firefox_tab(installed("firefox-esr"), profile) as tab:
        yield User(tab, download)


@pytest.fixture(params=["chromium", "firefox"])
def user(request):
    return request.getfixturevalue(f"in_{request.param}")


def test_from_rows_to_a_report(user, server, cases, cases_file):
    user.open(server.address, cases_file)
    user.press("Next")
    user.choose("flag", "decision")
    user.tick("flagged", "Review")
    assert user.text("#status") == f"Flagged: {cases.filter(decision='Review').height} of 3,000"
    user.press("Next")
    user.tick("protected", "sex", "origin")
    user.choose("reference", "M")
    user.press("Run the audit")

    roles = {"protected": ["sex", "origin"], "flag": "decision", "flagged": "Review"}
    women = fairflag.audit(cases, reference={"sex": "M"}, **roles).attributes["sex"][0]
    assert f"{women.against_reference.ratio:.2f} times as often" in user.report()


def test_from_amsterdams_workbook_to_a_report(user, server, data_folder):
    user.open(server.address, data_folder / AMSTERDAM)
    for column, value in {"Dataset": "Pilot", "Model": "AR", "Feature": "geslacht"}.items():
        user.choose("filter-column", column)
        user.choose("filter-value", value)
        user.press("Add filter")
    assert user.text("#status") == "8 rows"
    user.press("Next")
    user.choose("flag", "Metric")
    user.tick("flagged", "TP", "FP")
    user.choose("count", "Value")
    user.press("Next")
    user.tick("protected", "Feature_Value")
    user.press("Run the audit")

    roles = {"protected": "Feature_Value", "flag": "Metric", "flagged": ["TP", "FP"]}
    where = ["Dataset=Pilot", "Model=AR", "Feature=geslacht"]
    cells = fairflag.tabulate(data_folder / AMSTERDAM, count="Value", where=where, **roles)
    assert f"{cells.flagged.sum():,} of {cells.rows.sum():,}" in user.report()


def test_from_a_question_to_a_report(user, server, schools_file):
    user.open(server.address, schools_file)
    user.press("Next")
    user.tick("way", "flagged_count")
    user.choose("flagged_count", "barred")
    user.choose("count", "pupils")
    user.press("Next")
    user.tick("protected", "district")
    user.press("Run the audit")
    assert user.tab.evaluate("document.activeElement.id") == "questions"
    user.press("It is a total")
    user.press("Run the audit")
    assert "300 of 8,000" in user.report()


def test_by_keyboard_alone(in_chromium, server, cases_file):
    user = in_chromium
    tab = user.tab

    def press(*keys):
        for key in keys:
            tab.keyboard.press(key)
            user.wait_for(IS_IDLE)

    def tab_to(selector):
        for _ in range(60):
            if tab.evaluate(f"document.activeElement.matches({json.dumps(selector)})"):
                return
            tab.keyboard.press("Tab")
        pytest.fail(f"Tab does not reach {selector}.")

    tab.goto(server.address)
    tab_to("#files")
    with tab.expect_file_chooser() as chooser:
        tab.keyboard.press("Space")
    chooser.value.set_files(cases_file)
    user.wait_for(f"document.querySelector('#page') && {IS_IDLE}")
    for selector, keys in [
        (".onward .primary", ["Enter"]),
        ("#flag", ["f"]),
        (".onward .primary", ["Enter"]),
        # The focus must stay put while the page changes around it.
        ("[name=protected]", ["Space", "Tab", "Space"]),
    ]:
        tab_to(selector)
        press(*keys)
    tab_to("#tolerance")
    with tab.expect_response(lambda response: response.status == 200):
        tab.keyboard.type("1.")  # It is saved as 1.0, which must not replace what is being typed.
    user.wait_for(IS_IDLE)
    press("5")
    tab_to(".onward .primary")
    press("Enter")
    tab_to("[aria-label='Download the plan']")
    with tab.expect_download() as started:
        tab.keyboard.press("Enter")
    plan = started.value.path().read_text()
    assert 'flag = "fraud"\nprotected = ["sex", "age"]\ntolerance = 1.5\n' in plan


def test_reloading_and_going_back_lose_nothing(in_chromium, server, cases_file):
    user = in_chromium
    tab = user.tab
    user.open(server.address, cases_file)
    user.press("Next")
    user.choose("flag", "fraud")
    user.press("Next")
    user.tick("protected", "age")
    tab.fill("#tolerance", "one and a half")
    tab.wait_for_selector("#tolerance-error")

    tab.go_back()
    assert tab.input_value("#flag") == "fraud"
    user.press("Next")
    tab.reload()
    assert tab.input_value("#tolerance") == "one and a half"
    assert tab.is_checked("[name=protected][value=age]")


def test_a_file_over_the_limit_is_refused_without_being_sent(in_chromium, server, tmp_path):
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(opening.MOST_UPLOADED_BYTES + 1)
    in_chromium.tab.goto(server.address)
    in_chromium.tab.set_input_files("#files", tmp_path / "large.csv")
    assert in_chromium.text("#files-error") == opening.TOO_LARGE


def test_every_screen_fits_a_phone_and_passes_axe(in_chromium, server, cases, tmp_path):
    user = in_chromium
    tab = user.tab
    tab.set_viewport_size({"width": 320, "height": 640})
    path = tmp_path / f"{'a_long_name' * 8}.csv"
    doubtful = cases["fraud"].scatter(0, None)
    cases.with_columns(**{"a_long_name" * 8: doubtful, "held": doubtful}).write_csv(path)

    def check():
        tab.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
        assert tab.evaluate("document.documentElement.scrollWidth") <= 320, tab.url
        # The report in its frame has tests of its own.
        options = {"iframes": False, "resultTypes": ["violations"]}
        violations = Axe().run(tab, options=options).response["violations"]
        assert [(rule["id"], rule["nodes"][0]["html"]) for rule in violations] == [], tab.url

    tab.goto(server.address)
    check()
    user.open(server.address, path)
    check()
    tab.get_by_label("values of origin").click()
    tab.wait_for_selector(".naming")
    check()
    user.press("Decision")
    user.choose("flag", "held")
    user.choose("label", "fraud")
    assert "question" in user.text("#status")
    check()
    user.do(f"{_element('#questions button')}.click()")
    user.choose("label", "")
    user.press("Next")
    user.tick("protected", "sex", "age")
    user.choose("bins", "many")
    user.press("Run the audit")
    check()
    user.choose("bins", "")
    user.press("Run the audit")
    check()
    user.press("Over time")
    check()
