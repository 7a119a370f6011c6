"""What a sheet's XML says and Calamine does not: formulas, hidden rows, and merges in ods.

Rows and columns count from 0. Tags are compared without their namespace, as programs differ in
the prefix that they give it.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from xlsxwriter.utility import xl_cell_to_rowcol

from fairflag.io.streams import Content

_XLSX_BOOK = "xl/workbook.xml"
_XLSX_LINKS = "xl/_rels/workbook.xml.rels"
_ODS_SHEETS = "content.xml"
_TRUE = ("1", "true")
# Parsing a sheet in Python takes longer than Calamine takes to read it, and most have none of this.
_XLSX_HINT = re.compile(rb"f(?<=[<:]f)[\s/>]")
_XLSX_HIDDEN_HINT = re.compile(rb"""hidden\s*=\s*["'][1t]""")
_ODS_HINTS = (b"rows-spanned", b":formula", b":visibility")


class Merge(NamedTuple):
    """A cell in the `top` row that reaches down to the `bottom` one."""

    column: int
    top: int
    bottom: int


@dataclass
class Markup:
    merges: list[Merge] = field(default_factory=list)
    uncalculated: list[tuple[int, int]] = field(default_factory=list)  # Formulas' rows and columns.
    hidden_rows: int = 0


def read_markup(content: Content, sheet: str) -> Markup:
    """The markup of a sheet. The binary formats, xls and xlsb, have none to read."""
    with content.opened() as file:
        if not zipfile.is_zipfile(file):
            return Markup()
        with zipfile.ZipFile(file) as archive:
            members = archive.namelist()
            if _XLSX_BOOK in members:
                return _xlsx_markup(archive, sheet)
            if _ODS_SHEETS in members:
                return _ods_markup(archive.read(_ODS_SHEETS), sheet)
    return Markup()


def with_huge_times_as_numbers(content: Content, sheet: str) -> Content | None:
    """A copy of an xlsx file, without the format of any number too large to be a time in days."""
    copy = Content()
    with content.opened() as file, copy.opened() as copied_file:
        if not zipfile.is_zipfile(file):
            return None
        with zipfile.ZipFile(file) as archive, zipfile.ZipFile(copied_file, "w") as copied:
            if _XLSX_BOOK not in archive.namelist():
                return None
            sheet_member = _xlsx_member(archive, sheet)
            for member in archive.namelist():
                data = archive.read(member)
                copied.writestr(member, _unformatted(data) if member == sheet_member else data)
    return copy


def _unformatted(xml: bytes) -> bytes:
    root = ElementTree.fromstring(xml)
    for cell in root.iterfind(".//{*}c"):
        is_number = cell.get("t", "n") == "n"
        if is_number and abs(float(cell.findtext("{*}v") or 0)) >= timedelta.max.days:
            cell.attrib.pop("s", None)  # Its style, which makes it a time.
    unformatted: bytes = ElementTree.tostring(root)
    return unformatted


def _xlsx_member(archive: zipfile.ZipFile, sheet: str) -> str:
    """The workbook gives each sheet an id, and a second file links that to the sheet's own."""
    book = ElementTree.fromstring(archive.read(_XLSX_BOOK))
    ids = {entry.get("name"): _attribute(entry, "id") for entry in book.iterfind("{*}sheets/*")}
    links = ElementTree.fromstring(archive.read(_XLSX_LINKS))
    targets = {link.get("Id"): link.attrib["Target"] for link in links}
    target = targets[ids[sheet]]
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _xlsx_markup(archive: zipfile.ZipFile, sheet: str) -> Markup:
    markup = Markup()
    xml = archive.read(_xlsx_member(archive, sheet))
    if not (_XLSX_HINT.search(xml) or _XLSX_HIDDEN_HINT.search(xml)):
        return markup
    stored_values = {}
    row_place = -1
    for row in _elements(xml, "row"):
        # A row or cell that does not give its place follows the one before.
        row_place = int(row.get("r", row_place + 2)) - 1
        if row.get("hidden") in _TRUE and len(row):
            markup.hidden_rows += 1
        for column, cell in _xlsx_formulas(row):
            stored = cell.findtext("{*}v")
            stored_values[row_place, column] = stored
            is_empty_text = cell.get("t") in ("str", "inlineStr")
            if not stored and not is_empty_text:
                markup.uncalculated.append((row_place, column))
    # Some programs store 0 for every formula, and ask the spreadsheet to work them out.
    calculation = ElementTree.fromstring(archive.read(_XLSX_BOOK)).find("{*}calcPr")
    asks_to_calculate = calculation is not None and calculation.get("fullCalcOnLoad") in _TRUE
    if asks_to_calculate and set(stored_values.values()) == {"0"}:
        markup.uncalculated = list(stored_values)
    return markup


def _xlsx_formulas(row: Element) -> Iterator[tuple[int, Element]]:
    """The cells of a row that hold a formula, each with its column."""
    formula_tag = row.tag.removesuffix("row") + "f"
    last_address = None
    cells_since = -1
    for cell in row:
        cells_since += 1
        if "r" in cell.attrib:
            last_address = cell.attrib["r"]
            cells_since = 0
        if cell.find(formula_tag) is not None:
            _, column = xl_cell_to_rowcol(last_address or "A1")
            yield column + cells_since, cell


def _ods_markup(xml: bytes, sheet: str) -> Markup:
    markup = Markup()
    if not any(hint in xml for hint in _ODS_HINTS):
        return markup
    row_place = 0
    for row in _ods_rows(xml, sheet):
        column = 0
        for cell in row:
            width = int(_attribute(cell, "number-columns-repeated") or 1)
            columns = range(column, column + width)
            height = int(_attribute(cell, "number-rows-spanned") or 1)
            if height > 1:
                markup.merges += [Merge(at, row_place, row_place + height - 1) for at in columns]
            has_value = _attribute(cell, "value-type") or len(cell)
            if _attribute(cell, "formula") and not has_value:
                markup.uncalculated += [(row_place, at) for at in columns]
            column += width
        repeats = int(_attribute(row, "number-rows-repeated") or 1)
        is_hidden = _attribute(row, "visibility") in ("collapse", "filter")
        if is_hidden and any(_attribute(cell, "value-type") for cell in row):
            markup.hidden_rows += repeats
        row_place += repeats
    return markup


def _ods_rows(xml: bytes, sheet: str) -> Iterator[Element]:
    """One file holds every sheet, each as a table."""
    is_in_sheet = False
    for event, element in ElementTree.iterparse(io.BytesIO(xml), events=("start", "end")):
        if event == "start" and element.tag.endswith("}table"):
            is_in_sheet = _attribute(element, "name") == sheet
        elif event == "end" and element.tag.endswith("}table-row"):
            if is_in_sheet:
                yield element
            element.clear()


def _elements(xml: bytes, name: str) -> Iterator[Element]:
    """Each element of this name. It is emptied afterwards, so that memory stays small."""
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        if _local_name(element.tag) == name:
            yield element
            element.clear()


def _attribute(element: Element, name: str) -> str | None:
    return next((value for key, value in element.items() if _local_name(key) == name), None)


def _local_name(name: str) -> str:
    return name.rpartition("}")[2]
