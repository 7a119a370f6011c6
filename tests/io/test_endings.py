"""A last row that is a total or a note is asked about, and people with its words are counted."""

import pytest
from asking import answered, flagged_of
from naive_tables import counts

from fairflag import InputError, tabulate

ROWS = "cover,sex,alert\nPartial,F,1\nNone,M,0\nNone,F,0\n"


def written(tmp_path, text):
    path = tmp_path / "alerts.csv"
    path.write_text(text, encoding="utf-8")
    return path


def test_the_last_person_may_hold_the_value_total(tmp_path):
    cells = tabulate(written(tmp_path, ROWS + "Total,M,1\n"), protected="cover", flag="alert")
    assert counts(cells)["Total",] == (1, 1)


@pytest.mark.parametrize(
    "last", ["Total,,1", "Total,All,1", "Source: tax office", "\n(3 rows)", "```"]
)
def test_a_footer_is_asked_about_though_any_word_could_be_a_flag(tmp_path, last):
    path = written(tmp_path, f"{ROWS}{last}\n")
    roles = {"protected": "sex", "flag": "cover", "flagged": "Partial"}
    with pytest.raises(InputError, match=r"line [56]: the last row "):
        tabulate(path, **roles)
    assert flagged_of(answered(path, **roles)) == (1, 3)
    assert flagged_of(answered(path, "like the others", **roles)) == (1, 4)


def test_a_last_cell_that_may_be_a_name_is_not_shown(tmp_path):
    path = written(tmp_path, f"{ROWS}Ada Quill\n")
    with pytest.raises(InputError, match="line 5: the last row holds only its first") as error:
        tabulate(path, protected="sex", flag="alert")
    assert "Quill" not in str(error.value)


@pytest.mark.parametrize(
    ("last", "where"),
    [
        ("Total,,1", "cover!=total"),
        ("Source: tax office", "sex!="),
        ("Source: tax office", "cover!~source"),
        ("Total,All,1", "sex=F"),
    ],
)
def test_a_footer_that_where_leaves_out_is_no_fault(tmp_path, last, where):
    path = written(tmp_path, f"{ROWS}{last}\n")
    assert counts(tabulate(path, protected="sex", flag="alert", where=where))["F",] == (2, 1)
