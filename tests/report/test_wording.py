import pytest

from fairflag.columns.attribute import Attribute
from fairflag.columns.ranges import range_names
from fairflag.report.wording import describe_group, text_of


@pytest.mark.parametrize(
    ("whole", "chosen", "text"),
    [
        (True, [0, 1], "up to 44"),
        (True, [1, 2], "25 to 45"),
        (True, [2, 3, 4], "45 and over"),
        (True, [0, 3, 4], "under 25 or 46 and over"),
        (True, [0, 1, 2, 3, 4], "not (missing)"),
        (True, [4, 5], "60 and over or (missing)"),
        (False, [0, 1], "under 45"),
        (False, [1, 2], "25 to under 46"),
    ],
)
def test_neighbouring_ranges_are_joined(whole, chosen, text):
    age = Attribute("age", (*range_names([25, 45, 46, 60], whole), None), ordered=5)
    group = {"age": [age.values[at] for at in chosen]}
    assert describe_group(group, False, [age]) == f"age is {text}"


def test_all_values_but_one_are_worded_by_the_one():
    zips = Attribute("zip", tuple(map(str, range(2000))))
    group = {"zip": zips.values[1:]}
    assert describe_group(group, False, [zips]) == "zip is not 0"
    assert describe_group({"zip": zips.values[:900]}, False, [zips]).endswith("4 or 895 more")


def test_different_groups_never_read_alike():
    groups = [["a", "b"], ["a or b"], ["a, b"], [None], ["(missing)"], ["not a"]]
    texts = {describe_group({"x": values}) for values in groups}
    assert len(texts) == len(groups)


def test_long_values_that_share_a_prefix_stay_apart():
    first, second = (text_of("x" * 5000 + end) for end in "ab")
    assert first != second
    assert len(first) < 130


def test_the_values_in_a_list_are_all_quoted_or_none_is():
    assert describe_group({"race": ["Asian", "White"]}, False) == "race is Asian or White"
    listing = describe_group({"race": ["Asian", "Native American", None]}, False)
    assert listing == 'race is "Asian", "Native American" or (missing)'
