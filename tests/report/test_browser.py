import shutil
import subprocess
from functools import cache

import pages
import pytest
from axe_playwright_python.sync_playwright import Axe
from firefox import firefox_tab
from pages import html_of, parsed, result_of, rows_of, words
from playwright.sync_api import sync_playwright

pytestmark = [pytest.mark.browser, pytest.mark.slow]

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
CASES = [
    *pages.AUDITS,
    pages.crowded,
    pages.comparison,
    pages.rescoring,
    pages.explanation,
    pages.trend,
]
SPILLING = """[...document.querySelectorAll("table, .finding, .answers")]
    .filter(part => part.scrollWidth > part.clientWidth + 1).map(part => part.innerText)"""
# A figure either has its heading drawn above it, or shares its left edge with the table's.
ASTRAY = """[...document.querySelectorAll("tbody td:not(:empty)")].filter(cell => {
    const heading = cell.closest("table").tHead.rows[0].cells[cell.cellIndex];
    const [own, above] = [cell, heading].map(each => each.getBoundingClientRect());
    const drawn = getComputedStyle(cell, "::before").content;
    const isNamed = drawn.includes("data-heading") || drawn.includes(heading.textContent);
    return !isNamed && (Math.abs(own.left - above.left) > 2 || above.top >= own.top);
}).map(cell => cell.innerText)"""


def installed(program):
    return shutil.which(program) or pytest.skip(f"{program} is not on PATH")


@pytest.fixture(scope="module")
def browser():
    chromium = installed("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture(scope="module")
def opened(browser, tmp_path_factory):
    """Open a case's page. It must load nothing else, and write nothing to the console."""
    seen = []

    @cache
    def tab(**options):
        page = browser.new_page(**options)
        page.on("request", lambda request: seen.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda happening: seen.append(happening))
        return page

    def open_page(case, **options):
        path, page = tmp_path_factory.mktemp("page") / "report.html", tab(**options)
        path.write_text(html_of(case), encoding="utf-8")
        page.set_viewport_size({"width": 1280, "height": 720})
        seen.clear()
        page.goto(path.as_uri())
        assert seen == [path.as_uri()]
        return page

    return open_page


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with firefox_tab(installed("firefox-esr"), tmp_path_factory.mktemp("profile")) as tab:
        yield tab


@pytest.fixture(params=["chromium", "firefox"])
def laid_out(request, case, tmp_path):
    """A case's page in each browser."""
    if request.param == "chromium":
        return request.getfixturevalue("opened")(case)
    (path := tmp_path / "report.html").write_text(html_of(case), encoding="utf-8")
    (tab := request.getfixturevalue("firefox")).goto(path.as_uri())
    return tab


@pytest.mark.parametrize("case", CASES)
def test_nothing_sticks_out_and_each_figure_is_under_its_heading(laid_out):
    for width in (320, 700, 1280):
        laid_out.set_viewport_size({"width": width, "height": 800})
        assert laid_out.evaluate("document.documentElement.scrollWidth") <= width
        assert laid_out.evaluate(SPILLING) == []
        assert laid_out.evaluate(ASTRAY) == []


@pytest.mark.parametrize(
    "case", [pages.intersection, pages.coin_flips, pages.within, pages.comparison, pages.trend]
)
def test_axe_finds_no_serious_violation(opened, case):
    violations = Axe().run(opened(case)).response["violations"]
    assert [rule["id"] for rule in violations if rule["impact"] in ("serious", "critical")] == []


@pytest.mark.parametrize("case", [pages.intersection, pages.controlled])
def test_the_figures_equal_the_jsons_without_javascript(opened, case):
    page, document = opened(case, java_script_enabled=False), result_of(case).to_dict()
    for card, finding in zip(page.locator(".finding").all(), document["findings"], strict=True):
        counts = rows_of(parsed(card.inner_html()).select_one(".counts"))
        shown = [side[column] for side in counts.values() for column in ("People", "Flagged")]
        assert shown == [
            f"{finding[key]:,}" for key in ("rows", "flagged", "other_rows", "other_flagged")
        ]
        ratio, span, *_, excess, p_value = card.locator(".figures dd").all_inner_texts()
        numbers = [float(text) for text in (ratio, *span.split(" to "), p_value)]
        keys = ("ratio", "ratio_low", "ratio_high", "p_value")
        assert numbers == pytest.approx([finding[key] for key in keys], abs=0.005)
        assert excess == f"{finding['excess']:,.0f}"
    tables = {t.th.text: rows_of(t) for t in parsed(page.content()).select("table.values")}
    for name, values in document["attributes"].items():
        shown = {label: (row["People"], row["Flagged"]) for label, row in tables[name].items()}
        assert shown == {v["value"]: (f"{v['rows']:,}", f"{v['flagged']:,}") for v in values}


@pytest.mark.parametrize("paper", ["A4", "Letter"])
@pytest.mark.parametrize(
    "case", [pages.intersection, pages.coin_flips, pages.crowded, pages.comparison]
)
def test_the_first_printed_page_stands_alone(opened, case, paper):
    printed = opened(case).pdf(format=paper, page_ranges="1-2")
    text = subprocess.run(
        [installed("pdftotext"), "-raw", "-", "-"], input=printed, capture_output=True
    )
    first = "".join(text.stdout.decode().split("\f")[0].split())
    parts = parsed(html_of(case)).select(".verdict :is(p, dd), .answers b, .pair :is(li, p, dd)")
    assert [words(part.text) for part in parts if "".join(part.text.split()) not in first] == []
