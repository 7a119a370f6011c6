import re
import subprocess
from functools import cache

import pages
import polars as pl
import pytest
from axe_playwright_python.sync_playwright import Axe
from browsers import chromium, installed
from firefox import firefox_tab
from pages import html_of, parsed, result_of, rows_of, words

import fairflag

pytestmark = [pytest.mark.browser, pytest.mark.slow]

CASES = [
    *pages.AUDITS,
    pages.crowded,
    pages.comparison,
    pages.rescoring,
    pages.score,
    pages.explanation,
    pages.trend,
    pages.frontier,
    pages.study,
]
SPILLING = """[...document.querySelectorAll("table, .finding, .answers")]
    .filter(part => part.scrollWidth > part.clientWidth + 1).map(part => part.innerText)"""
# A figure either has its heading drawn above it, or shares its left edge with the table's.
ASTRAY = """[...document.querySelectorAll("tbody td:not(:empty)")].filter(cell => {
    const heading = cell.closest("table").tHead.rows[0].cells[cell.cellIndex];
    const [own, above] = [cell, heading].map(each => each.getBoundingClientRect());
    const drawn = getComputedStyle(cell, "::before").content;
    const isNamed = drawn.includes("data-heading") || drawn == JSON.stringify(heading.textContent)
        || drawn.includes(heading.textContent);
    return !isNamed && (Math.abs(own.left - above.left) > 2 || above.top >= own.top);
}).map(cell => cell.innerText)"""

SMALLEST_TEXT = """Math.min(...[...document.querySelectorAll("main *")]
    .filter(part => [...part.childNodes].some(node => node.nodeType == 3 && node.data.trim()))
    .map(part => parseFloat(getComputedStyle(part).fontSize)))"""
# The words that are laid out on more than one line, of those that hold a year or are an option.
SPLIT = r"""[...document.querySelectorAll("main *")].flatMap(part => [...part.childNodes])
    .filter(node => node.nodeType == 3)
    .flatMap(node => [...node.data.matchAll(/(?<!\S)(--\S+|\S{0,9}\d{4}\S{0,9})(?!\S)/g)]
    .filter(word => {
        const range = new Range();
        range.setStart(node, word.index);
        range.setEnd(node, word.index + word[0].length);
        return new Set([...range.getClientRects()].map(box => Math.round(box.top))).size > 1;
    }).map(word => word[0]))"""
OVERLAPPING = """[...document.querySelectorAll(".frame, .axis")].flatMap(frame => {
    const labels = [...frame.querySelectorAll(".tag, .x-tick, text")];
    const boxes = labels.map(label => label.getBoundingClientRect());
    return labels.filter((_, at) => boxes.slice(0, at).some(other =>
        Math.min(other.right, boxes[at].right) - Math.max(other.left, boxes[at].left) > 1 &&
        Math.min(other.bottom, boxes[at].bottom) - Math.max(other.top, boxes[at].top) > 1));
}).map(label => label.textContent)"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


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
def test_nothing_sticks_out_overlaps_or_is_too_small_to_read(laid_out):
    for width in (320, 700, 1280):
        laid_out.set_viewport_size({"width": width, "height": 800})
        assert laid_out.evaluate("document.documentElement.scrollWidth") <= width
        assert laid_out.evaluate(SPILLING) == []
        assert laid_out.evaluate(ASTRAY) == []
        assert laid_out.evaluate(OVERLAPPING) == []
        assert laid_out.evaluate(SPLIT) == []
        assert laid_out.evaluate(SMALLEST_TEXT) >= 10


@pytest.mark.parametrize(
    "case", [pages.intersection, pages.coin_flips, pages.within, pages.comparison, pages.trend]
)
def test_axe_finds_no_serious_violation(opened, case):
    violations = Axe().run(opened(case)).response["violations"]
    assert [rule["id"] for rule in violations if rule["impact"] in ("serious", "critical")] == []


@pytest.mark.parametrize("case", [pages.intersection, pages.controlled])
def test_the_figures_equal_the_jsons_without_javascript(opened, case):
    page, document = opened(case, java_script_enabled=False), result_of(case).to_dict()
    cards = page.locator(".finding").all()  # The gaps that echo a finding follow it.
    for card, finding in zip(cards, document["findings"], strict=False):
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


def sheets(page, paper):
    """The text of each printed sheet, without its spaces and its footer."""
    command = [installed("pdftotext"), "-raw", "-", "-"]
    text = subprocess.run(
        command, input=page.pdf(format=paper), capture_output=True
    ).stdout.decode()
    return [re.sub(r"fairflag[\d.]+Page\d+of\d+", "", squeezed(each)) for each in text.split("\f")]


def squeezed(text):
    return "".join(text.split())


@pytest.mark.parametrize("paper", ["A4", "Letter"])
@pytest.mark.parametrize(
    "case", [pages.intersection, pages.coin_flips, pages.crowded, pages.hiring, pages.comparison]
)
def test_the_first_printed_page_stands_alone_and_no_name_ends_a_page(opened, case, paper):
    printed = sheets(opened(case), paper)
    page = parsed(html_of(case))
    parts = page.select(".verdict :is(p, dd), .answers b, .pair :is(li, p, dd)")
    assert [words(part.text) for part in parts if squeezed(part.text) not in printed[0]] == []
    names = {
        squeezed(name.text) for name in page.select("h2, h3, caption, thead, .lead, figcaption")
    }
    assert [name for name in names if any(sheet.endswith(name) for sheet in printed)] == []


def test_no_year_or_option_is_split_in_print(browser, tmp_path):
    table = {"year of the first application": ["2019-2020", "2021"] * 2, "flag": [1, 1, 0, 0]}
    pl.DataFrame(table | {"n": [90, 40, 900, 900]}).write_csv(tmp_path / "in.csv")
    result = fairflag.audit(tmp_path / "in.csv", protected=[*table][:1], flag="flag", count="n")
    page = browser.new_page()
    page.set_content(result.to_html())
    page.emulate_media(media="print")
    for width in range(560, 720, 8):  # About the width of a sheet, so that lines end anywhere.
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(SPLIT) == []
