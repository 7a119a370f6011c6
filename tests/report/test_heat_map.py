import re

import pages
from pages import from_counts, html_of, page_of, parsed, result_of, rows_of, visible


def heats(html):
    cells = parsed(html).select(".heat td[style]")
    signs = ({"hot": 1, "cold": -1}[cell["class"][0]] for cell in cells)
    return [
        sign * float(cell["style"].partition(":")[2])
        for sign, cell in zip(signs, cells, strict=True)
    ]


def test_it_crosses_the_attributes_of_the_finding_and_outlines_it():
    [finding], page = result_of(pages.intersection).findings, parsed(html_of(pages.intersection))
    cell = rows_of(page.select_one(".heat"))["East"]["F"]
    assert cell == f"{finding.flagged / finding.rows:.1%} {finding.flagged:,} of {finding.rows:,}"
    assert [each.text for each in page.select(".heat [data-finding]")] == [cell]


def test_a_finding_of_three_conditions_is_shown_among_those_who_meet_the_third():
    kinds = [(a, b, c) for a in "ab" for b in "cd" for c in "ef"]
    lines = [(*kind, 300 if kind == ("a", "c", "e") else 100, 900) for kind in kinds]
    html = page_of(from_counts(["x", "y", "z"], *lines))
    assert re.search(r"Flag rate by . and ., where . is [ace]", visible(html, "#heat-map"))
    assert visible(html, ".heat [data-finding]") == "25.0% 300 of 1,200"


def test_an_even_table_is_white_and_the_key_is_centred_on_the_overall_rate():
    html = page_of(from_counts(["sex", "job"], *[(s, j, 300, 700) for s in "FM" for j in "ab"]))
    assert heats(html) == [0] * 4
    assert parsed(html).select(".heat-key span")[2].text == "30.0% overall"
    assert "outline" not in visible(html, "#heat-map")
    assert min(uneven := heats(html_of(pages.intersection))) < 0 < max(uneven)


def test_labels_of_ranges_are_in_their_natural_order():
    ages = ["Less than 25", "25 - 45", "46 - 99", "100 - 110", "Greater than 110"]
    lines = [(age, sex, 50 + 9 * len(age), 500) for age in sorted(ages) for sex in "FM"]
    page = parsed(page_of(from_counts(["band", "sex"], *lines)))
    assert list(rows_of(page.select_one(".heat"))) == ages
    assert [list(rows_of(t)) for t in page.select("table.values") if t.th.text == "band"] == [ages]
