"""The byte-level check, and the reading that rests on it, agree with Python's csv module."""

import csv
import io
from unittest.mock import Mock, patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairflag import InputError
from fairflag.io import field_checks
from fairflag.io.files import open_table
from fairflag.io.quoting import requoted

fields = st.text('ab,"\n ', max_size=30)
rows = st.lists(st.lists(fields, min_size=3, max_size=3), min_size=1, max_size=12)


def written(table, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(table)
    return text.getvalue().encode()


def check(data, chunk):
    """The answer that the pattern and the kernel both give."""
    answers = set()
    for size in (0, len(data) + 1):
        with patch.multiple(
            field_checks, CHUNK_BYTES=chunk, WORTH_LOADING_NUMBA=size, sys=Mock(modules={})
        ):
            answers.add(field_checks.is_regular(io.BytesIO(data), ",", 3, 0))
    [answer] = answers
    return answer


@given(st.integers(50, 70), st.text('a,"\r\n', max_size=9))
def test_the_kernel_agrees_with_the_pattern_across_a_block_of_bytes(padding, text):
    data = ("a" * padding + text).encode()
    assert check(data, 300) == check(data, 1)


@given(rows, st.integers(1, 300), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_well_formed_text_is_regular_wherever_chunks_end(table, chunk, quoting):
    assert check(written(table, quoting=quoting), chunk)


@given(rows, rows, fields, st.integers(1, 300))
def test_a_wide_row_is_refused_by_its_line(before, after, extra, chunk):
    line = written(before).count(b"\n") + 1
    data = written([*before, [*after[0], extra], *after])
    assert not check(data, chunk)
    with pytest.raises(InputError, match=f"line {line}: the row has 4 fields"):
        requoted(io.BytesIO(data), ",", 3, 0, "file")


@given(rows, st.sampled_from([b'a,5" b,c\na,5" b,c\n', b'a,"b" c,d\n', b'a,"b\n', b"a\rb\n"]))
def test_stray_quotes_and_line_ends_are_irregular(table, fault):
    assert not check(written(table) + fault, 64)


@given(st.lists(st.text('ab" ', max_size=6), min_size=1, max_size=8))
def test_quotes_in_an_unused_column_never_lose_a_row(tmp_path_factory, notes):
    path = tmp_path_factory.getbasetemp() / "quotes.csv"
    lines = "".join(f"{place},x{note},end\n" for place, note in enumerate(notes))
    path.write_text("id,note,last\n" + lines, encoding="utf-8")
    found = open_table(path, ["id"]).raw.collect().rows()
    assert found == [(str(place), f"x{note}", "end") for place, note in enumerate(notes)]
