import datetime
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairflag.errors import Choice, InputError
from fairflag.settings.files import read_settings
from fairflag.settings.plans import (
    MOST_PARTS,
    Part,
    Plan,
    PlanError,
    PlanQuestion,
    parse_plan,
    read_plan,
)

TOP = 'protected = ["sex"]\nflag = "alert"\n'


def keywords(text, index=0):
    plan = parse_plan(text)
    return plan.keywords_of(plan.parts_to_run[index])


def test_a_parts_own_keys_replace_those_at_the_top():
    text = f'{TOP}where = ["year=2020"]\n[[part]]\n[[part]]\nwhere = "desk=a"\nflag = "held"'
    assert keywords(text) == {"protected": ["sex"], "flag": "alert", "where": ["year=2020"]}
    assert keywords(text, 1) == {"protected": ["sex"], "flag": "held", "where": ["desk=a"]}


def test_another_way_to_say_who_was_flagged_replaces_the_plans_with_what_it_needs():
    text = f'{TOP}flagged = "Y"\n[[part]]\nscore = "risk"\ntop = "5%"'
    assert keywords(text) == {"protected": ["sex"], "score": "risk", "top": "5%"}


def test_an_empty_value_takes_a_setting_back_with_those_that_need_it():
    text = f'{TOP}label = "fraud"\npositive = "x"\ncontrols = "desk"\n'
    text += '[[part]]\nlabel = ""\ncontrols = []'
    plan = parse_plan(text)
    assert plan.settings_of(plan.parts[0]).given() == {"protected": ("sex",), "flag": "alert"}


def test_a_key_at_the_top_is_for_the_commands_that_take_it():
    text = f'{TOP}by = "month"\ntitle = "All"\n[[part]]\n[[part]]\ncommand = "trend"'
    assert "by" not in keywords(text) and "title" not in keywords(text)
    assert keywords(text, 1)["by"] == "month"


@pytest.mark.parametrize("key", ["count", "weight", "cluster"])
def test_no_part_silently_passes_over_what_a_row_stands_for(key):
    text = f'{TOP}{key} = "n"\n[[part]]\ncommand = "compare"\n'
    with pytest.raises(PlanError, match=f"part 1 .* compare cannot allow for the plan's `{key}`"):
        parse_plan(text)
    assert key not in keywords(f'{text}{key} = ""')


SCORED = 'protected = ["sex"]\nscore = "risk"\n{}\n[[part]]\ncommand = "compare"\n'


@pytest.mark.parametrize("top", ['"20%"', "0.2"])
def test_a_comparison_flags_the_share_that_the_plan_does(top):
    text = SCORED.format(f"top = {top}")
    assert keywords(text)["contamination"] == 0.2
    assert keywords(f'{text}contamination = "3%"')["contamination"] == 0.03
    assert "contamination" not in keywords(f'{text}score = "other"')


@pytest.mark.parametrize("cut", ["top = 200", "threshold = 0", 'above = "median"'])
def test_a_comparison_asks_for_the_share_if_the_plan_cuts_its_score_another_way(cut):
    text = SCORED.format(cut)
    with pytest.raises(PlanError, match="Give the share that is flagged now"):
        parse_plan(text)
    assert keywords(f'{text}contamination = "10%"')["contamination"] == 0.1


@pytest.mark.parametrize(
    "key", ['encoding = "utf-8"', 'skip_files = "a.csv"', 'names = ["a", "b"]']
)
def test_parts_read_one_table_alike_or_they_could_not_share_the_rule_for_small_groups(key):
    with pytest.raises(PlanError, match=r"part 2 .* must read the files alike"):
        parse_plan(f"{TOP}[[part]]\n[[part]]\n{key}")
    assert len(parse_plan(f"{TOP}{key}\n[[part]]\n[[part]]\n{key}").parts) == 2
    assert len(parse_plan(f'{TOP}[[part]]\n[[part]]\nsheet = "B"\n{key}').parts) == 2


def test_the_keys_to_choose_from_are_listed_in_order():
    with pytest.raises(PlanError, match="Choose from above, accept, bins, "):
        parse_plan(f"{TOP}[[part]]\nzzz = 1")


def test_a_reference_holds_only_where_its_column_does_but_a_mistyped_one_stays():
    text = 'flag = "alert"\nreference = { race = "A", sex = "M", rcae = "A" }\n'
    text += '[[part]]\nprotected = "sex"\n[[part]]\nprotected = "race"'
    assert keywords(text)["reference"] == {"sex": "M", "rcae": "A"}


def test_descriptors_are_set_beside_chance_as_in_their_command():
    assert keywords(f'{TOP}[[part]]\ncommand = "frontier"')["chance"] is True
    assert keywords(f'{TOP}[[part]]\ncommand = "frontier"\nchance = false')["chance"] is False


@pytest.mark.parametrize(
    ("lines", "message", "part"),
    [
        ('flga = "x"', "In part 2 ('Two') of p.toml: Unknown key 'flga'. Did you mean 'flag'?", 1),
        ('by = "month"', "A part that runs audit takes no `by`.", 1),
        ('report = "a.html"', "A part that runs audit takes no `report`.", 1),
        ('data = "b.csv"', "A part that runs audit takes no `data`.", 1),
        ('command = "fit"', "In part 2 ('Two') of p.toml: `command`", 1),
        ("tolerance = 0.5", "In part 2 ('Two') of p.toml: `tolerance`", 1),
        ('top = "5%"', "In part 2 ('Two') of p.toml: `top` needs `score`.", 1),
        ('flag = ["a", "b"]', "`flag` takes one value.", 1),
        ('fail_on = "alarm"', "In part 2 ('Two') of p.toml: `fail_on`", 1),
        ('descriptors = "yes"', "`descriptors` must be true or false.", 1),
        ("comment = [1]", "In part 2 of p.toml: `comment` needs text.", 1),
        ("tries = -1", "`tries`", 1),
        ("flag = ", "p.toml is not TOML", None),
    ],
)
def test_a_mistake_names_its_part_and_key(lines, message, part):
    with pytest.raises(PlanError) as caught:
        parse_plan(f'{TOP}[[part]]\n[[part]]\ntitle = "Two"\n{lines}', "p.toml")
    assert message in str(caught.value) and "--" not in str(caught.value)
    assert caught.value.part == part


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[part]\nflag = 'a'", "Begin each part with"),
        ("titel = 'a'", "Did you mean 'title'"),
        ("data = 3", "`data` is the name of a file"),
        ("version = 2", "has version 2"),
        ("[[part]]\n" * (MOST_PARTS + 1), "The limit is 100"),
    ],
)
def test_a_mistake_at_the_top_is_the_plans(text, message):
    with pytest.raises(PlanError, match=message) as caught:
        parse_plan(text)
    assert caught.value.part is None


def test_a_settings_file_of_version_1_is_a_plan_of_one_audit(tmp_path):
    path = tmp_path / "policy.toml"
    path.write_text(
        '\ufeffversion = 1\nprotected = "sex,age"\nscore = "risk"\ntop = "5%"\nmin-group = 20\n'
        'by = "month"\ncsv = "found.csv"\nfail_on = ["disparity", "alarm"]\n'
        "[bins]\nage = [25, 45]\n",
        encoding="utf-8",
    )
    plan = read_plan(path)
    as_a_settings_file = read_settings(str(path), "audit")
    del as_a_settings_file["csv"], as_a_settings_file["fail_on"]
    assert [plan.keywords_of(part) for part in plan.parts_to_run] == [as_a_settings_file]


def test_a_plan_is_not_taken_for_a_settings_file(tmp_path):
    (tmp_path / "plan.toml").write_text(f"{TOP}[[part]]", encoding="utf-8")
    with pytest.raises(InputError, match="fairflag study"):
        read_settings(str(tmp_path / "plan.toml"), "audit")


def test_a_date_may_be_one_of_tomls_or_any_words():
    assert parse_plan("date = 2027-01-04").date == str(datetime.date(2027, 1, 4))
    assert parse_plan('date = "Spring 2027"').date == "Spring 2027"


def test_an_answer_goes_to_the_parts_that_asked():
    parts = (Part(), Part(keywords={"where": ["desk=a"]}), Part())
    plan = Plan(keywords={"where": ["year=2020"], "count": "w"}, parts=parts)
    total = Choice("A total", {"where": ["area!=All"]})
    answered = plan.answered(PlanQuestion("area", "?", (total,), parts=(0, 1)), total)
    assert [answered.keywords_of(part)["where"] for part in answered.parts] == [
        ["year=2020", "area!=All"],
        ["desk=a", "area!=All"],
        ["year=2020"],
    ]

    weight = Choice("A weight", {"weight": "w", "count": None})
    for_all = plan.answered(PlanQuestion("w", "?", (weight,), parts=(0, 1, 2)), weight)
    assert for_all.keywords == {"where": ["year=2020"], "weight": "w"} and for_all.parts == parts
    for_one = plan.answered(PlanQuestion("w", "?", (weight,), parts=(2,)), weight)
    assert for_one.keywords_of(for_one.parts[2]) == {"where": ["year=2020"], "weight": "w"}
    assert for_one.keywords_of(for_one.parts[0])["count"] == "w"


WORDS = st.text(st.characters(codec="utf-8"), min_size=1).map(str.strip).filter(bool)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(WORDS, WORDS, st.lists(WORDS, min_size=1, max_size=9))
def test_any_words_come_back_from_a_written_plan(title, column, values):
    own = {"flagged": values, "bins": {"age": None}, "column_labels": {"age": title}}
    part = Part(title=title, comment=column, tries=2, keywords=own)
    plan = Plan((column,), title, keywords={"protected": ["age"], "flag": "x"}, parts=(part,))
    again = parse_plan(plan.to_toml())
    assert (again.data, again.title, again.parts[0].comment) == ((column,), title, column)
    assert again.settings_of(again.parts[0]).given() == plan.settings_of(part).given()
    assert tomllib.loads(plan.to_toml())["version"] == 1
