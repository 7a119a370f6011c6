"""What a sheet shows is read, whichever program wrote its XML."""

import io
import re
import zipfile

import pytest
import xlsxwriter
from naive_tables import counts

from fairflag import InputError, tabulate

ROLES = {"protected": "sex", "flag": "held"}
ROWS = [["sex", "held", "wait"], ["F", 1], ["F", 0], ["M", 0]]
EXPECTED = {("F",): (2, 1), ("M",): (1, 0)}
SHEET = "xl/worksheets/sheet1.xml"


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file


def xlsx(change):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        for place, row in enumerate(ROWS):
            sheet.write_row(place, 0, row)
        change(book, sheet)
    return file


def rewritten(file, rewrite):
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name).decode() for name in archive.namelist()}
    return zipped({**members, SHEET: rewrite(members[SHEET])})


XML_FORMS = {
    "plain": lambda xml: xml,
    "prefixed": lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x="),
    "no addresses": lambda xml: re.sub(r' r="\w+"', "", xml),
    "type before address": lambda xml: re.sub(r'<c (r="\w+")>', r'<c t="n" \1>', xml),
    "indented": lambda xml: xml.replace("<f>", "\n  <f>").replace("<v>", "\n  <v>"),
    "single quotes": lambda xml: xml.replace('"', "'"),
}


@pytest.mark.parametrize("form", XML_FORMS)
def test_formulas_and_hidden_rows_are_seen_in_any_form_of_xml(form):
    def with_formula(stored):
        def change(_, sheet):
            sheet.write_formula("B2", "=2-1", value=stored)
            sheet.set_row(2, options={"hidden": True})

        return rewritten(xlsx(change), XML_FORMS[form])

    for stored in ("", 0):
        with pytest.raises(InputError, match="cell B2 holds a formula with no stored value"):
            tabulate(with_formula(stored), blank_flag="no", **ROLES)
    cells = tabulate(with_formula(1), **ROLES)
    assert counts(cells) == EXPECTED
    assert "hides 1 row" in cells.reading.notes[0]


@pytest.mark.parametrize("days", [1e9, -1e10, 1e300, -1e300])
def test_a_huge_duration_in_an_unused_cell_is_ignored(days):
    def change(book, sheet):
        sheet.write("C2", days, book.add_format({"num_format": "[h]:mm:ss"}))

    assert counts(tabulate(xlsx(change), **ROLES)) == EXPECTED


def cell(text, markup=""):
    start = f'<table:table-cell office:value-type="string" {markup}>'
    return f"{start}<text:p>{text}</text:p></table:table-cell>"


def row(*cells, markup=""):
    margin = '<table:table-cell table:number-columns-repeated="2"/>'
    return f"<table:table-row {markup}>{margin}{''.join(cells)}</table:table-row>"


def ods(*rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    other_sheet = row(cell("Notes", 'table:number-rows-spanned="9"'))
    top = row(markup='table:number-rows-repeated="3"') + row(cell("sex"), cell("held"))
    content = (
        f"<office:document-content {spaces}>"
        f'<table:table table:name="Notes">{other_sheet}</table:table>'
        f'<table:table table:name="May">{top}{"".join(rows)}</table:table>'
        "</office:document-content>"
    )
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": content,
        }
    )


def test_a_merged_cell_in_ods_belongs_to_each_of_its_rows():
    covered = "<table:covered-table-cell/>"
    file = ods(
        row(cell("F", 'table:number-rows-spanned="4"'), cell(1)),
        row(covered, cell(0), markup='table:number-rows-repeated="3"'),
        row(cell("M", 'table:number-rows-spanned="2"'), cell(1)),
        row(covered, cell(1), markup='table:visibility="collapse"'),
        row("<table:table-cell/>", cell(0)),
    )
    cells = tabulate(file, **ROLES)
    assert counts(cells) == {("F",): (4, 1), ("M",): (2, 2), (None,): (1, 0)}
    assert any("hides 1 row" in note for note in cells.reading.notes)


def test_a_formula_with_no_value_in_ods_is_refused():
    file = ods(
        row('<table:table-cell table:formula="of:=[.A1]"/>', cell(1)), row(cell("M"), cell(0))
    )
    with pytest.raises(InputError, match="cell C5 holds a formula with no stored value"):
        tabulate(file, **ROLES)
