"""The check for stray quotes, and the reading that rests on it, agree with Python's csv module."""

import csv
import io
import re
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fairflag
from fairflag import InputError, InputFiles, tabulate
from fairflag.io import quoting, streams

fields = st.text('ab,"\n ', max_size=30)
rows = st.lists(st.lists(fields, min_size=3, max_size=3), min_size=1, max_size=12)


def written(table, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(table)
    return text.getvalue().encode()


def is_regular(data, chunk):
    with patch.object(streams, "CHUNK_BYTES", chunk):
        return quoting.is_regular(streams.Content.copied_from(io.BytesIO(data)), ",", 0)


@given(st.text('a,"\r\n', max_size=12), st.sampled_from([1, 300]))
def test_regular_text_is_what_the_grammar_of_csv_allows(text, chunk):
    field = '("([^"]|"")*"|[^",\r\n]*)'
    is_allowed = re.fullmatch(f"({field}(,|\r?\n))*", text + "\n") is not None
    assert is_regular(text.encode(), chunk) == is_allowed


@given(rows, st.integers(1, 300), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_well_formed_text_is_regular_wherever_chunks_end(table, chunk, style):
    assert is_regular(written(table, quoting=style), chunk)


@given(rows, st.sampled_from([b'a,5" b,c\na,5" b,c\n', b'a,"b" c,d\n', b'a,"b\n', b"a\rb\n"]))
def test_stray_quotes_and_line_ends_are_irregular(table, fault):
    assert not is_regular(written(table) + fault, 64)


@given(rows, rows, fields)
def test_a_wide_row_is_refused_by_its_line(before, after, extra):
    before = [["x", "y", "z"], *before, *[["a", "b", "c"]] * 3]
    line = written(before).count(b"\n") + 1
    data = written([*before, [*after[0], extra], *after])
    with pytest.raises(InputError, match=f"line {line}: the row has 4 fields"):
        tabulate(io.BytesIO(data), protected="x", flag="y")


@pytest.mark.parametrize("wide_row", ["F,1,2020,7,x,y\n", "F,1,2020,7,x,\n", 'F,1,2020,7,"x",y\n'])
@pytest.mark.parametrize("rows_below", [0, 500])
def test_a_wide_row_is_refused_far_down_though_few_columns_are_read(wide_row, rows_below):
    people = "F,1,2020,7,x\nM,0,2021,8,x\n"
    text = "sex,flag,year,n,note\n" + people * 60_000 + wide_row + people * rows_below
    files = InputFiles(io.BytesIO(text.rstrip().encode()))
    with pytest.raises(InputError, match="line 120,002: the row has 6 fields"):
        tabulate(files, protected="sex", flag="flag", where="year=2021")


@pytest.mark.parametrize(
    ("function", "settings"),
    [
        ("audit", {"flag": "flag"}),
        ("audit", {"flag": "flag", "count": "n"}),
        ("audit", {"score": "n", "top": "50%"}),
        ("trend", {"flag": "flag", "by": "year"}),
        ("explain", {"flag": "flag", "features": ["n"]}),
        ("compare", {"label": "flag", "features": ["n"]}),
    ],
)
def test_every_function_refuses_a_wide_row(function, settings):
    people = "F,1,2020,7,x\nM,0,2021,8,x\n" * 200
    file = io.BytesIO(f"sex,flag,year,n,note\n{people}F,1,2020,7,x,\n{people}".encode())
    with pytest.raises(InputError, match="line 402: the row has 6 fields"):
        getattr(fairflag, function)(file, protected=["sex"], **settings)


@given(st.lists(st.text('ab" ', max_size=6), min_size=1, max_size=8))
def test_quotes_in_an_unused_column_never_lose_a_row(notes):
    lines = "".join(f"{place},x{note},end\n" for place, note in enumerate(notes))
    table = InputFiles(io.BytesIO(f"id,note,last\n{lines}".encode())).table(["id"])
    found = table.raw.collect().rows()
    assert found == [(str(place), f"x{note}", "end") for place, note in enumerate(notes)]
