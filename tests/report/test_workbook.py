import math
from dataclasses import replace

import openpyxl
import pages
import pytest
from pages import HOSTILE, from_counts, html_of, parsed, result_of


def saved(result, folder):
    result.save_workbook(folder / "book.xlsx")
    return openpyxl.load_workbook(folder / "book.xlsx")


def records(sheet):
    header, *rows = sheet.values
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


def sheet_of(book, name):
    [sheet] = [sheet for sheet in book if sheet.title.partition(" ")[2] == name]
    return sheet


def test_figures_are_unrounded_numbers(tmp_path):
    result = result_of(pages.intersection)
    book, [finding] = saved(result, tmp_path), result.findings
    row, *_ = records(sheet_of(book, "Findings")).values()
    found = [row[name] for name in ("People", "Flagged", "Ratio", "95% range low")]
    assert found == pytest.approx([finding.rows, finding.flagged, finding.ratio, finding.ratio_low])
    assert set(records(sheet_of(book, "Scorecard"))) == set(result.attributes)
    for name, values in result.attributes.items():
        rates = {value: row["Rate"] for value, row in records(sheet_of(book, name)).items()}
        assert rates == pytest.approx({v.value: v.flagged / v.rows for v in values})


@pytest.mark.parametrize("case", [pages.intersection, pages.comparison, pages.trend])
def test_every_table_of_the_page_has_a_sheet(case, tmp_path):
    sheets = saved(result_of(case), tmp_path).worksheets[1:]
    columns = [[row[0] or "" for row in sheet.values][1:] for sheet in sheets]
    for table in parsed(html_of(case)).select("table:not(.counts)"):
        assert [heading.text for heading in table.select("tbody th")] in columns


def test_users_text_stays_text(tmp_path):
    texts = [*HOSTILE[:-1], "007", "1/2", "@x", "http://example.org", "<r><t>a&b</t></r>"]
    result = from_counts(["=a/b[1]"], *((text, 50, 500) for text in texts))
    cells = [cell for sheet in saved(result, tmp_path) for row in sheet.rows for cell in row]
    assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]
    assert {*texts, "=a/b[1]"} <= {cell.value.strip() for cell in cells if cell.data_type == "s"}


def test_it_hides_what_the_page_hides(tmp_path):
    book = saved(from_counts(["sex"], ("F", 300, 700), ("M", 517, 4483), ("X", 1, 7)), tmp_path)
    values = {value for sheet in book for row in sheet.values for value in row}
    assert {300, 517} <= values and "X" not in values and "818" not in str(values)


def test_a_sheet_says_whom_it_is_about_and_the_summary_has_the_pages_answers(tmp_path):
    kinds = [(a, b, c) for a in "ab" for b in "cd" for c in "ef"]
    lines = [(*kind, 300 if kind == kinds[0] else 100, 900) for kind in kinds]
    book = saved(from_counts(["place of birth", "kind of claim", "z"], *lines), tmp_path)
    [heat] = [sheet for sheet in book if "Flag rate by" in sheet.title]
    assert ", where " in heat["A1"].value
    summary = str([*saved(result_of(pages.coin_flips), tmp_path)["Summary"].values])
    assert "How sure: This is not a pass" in summary and "Next step: " in summary


def test_a_figure_that_is_unknown_is_not_called_infinite(tmp_path):
    comparison = result_of(pages.comparison)
    methods = [replace(method, group_fidelity=math.nan) for method in comparison.methods]
    book = saved(replace(comparison, methods=tuple(methods)), tmp_path)
    assert records(sheet_of(book, "What each changes"))["Deviation"]["Fidelity"] == "n/a"


def test_a_long_name_with_emoji_is_cut_to_what_a_sheet_may_have(tmp_path):
    book = saved(from_counts(["😀" * 40], ("a", 50, 500), ("b", 50, 500)), tmp_path)
    [name] = [name for name in book.sheetnames if "😀" in name]
    assert name[2:] == "😀" * 14
