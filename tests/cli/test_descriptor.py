import json

import pytest
from click.testing import CliRunner

from fairflag.cli import main

ROWS = (
    "job,flag,people\na,1,50\na,0,10\nb,1,45\nb,0,10\n\x1b[31m[bold]c,1,5\n\x1b[31m[bold]c,0,900\n"
)
QUERY = "--alpha", "20", "--beta", "55%"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "alerts.csv").write_text(ROWS, encoding="utf-8")

    def invoke(command, *words, typed=None):
        roles = "--protected", "job", "--flag", "flag", "--count", "people"
        return CliRunner().invoke(main, [command, "alerts.csv", *roles, *words], input=typed)

    return invoke


def test_descriptor_reads_the_input_back_and_compares_with_chance(run):
    result = run("descriptor", *QUERY)
    assert result.exit_code == 0
    assert result.stdout.startswith("100 of 1,020 flagged")
    assert "job is a\n" in result.stdout
    assert "found in 0 of 39 shuffles" in result.stdout


def test_descriptor_json(run):
    document = json.loads(run("descriptor", *QUERY, "--exclude", "job=a", "--json").stdout)
    keys = "status", "descriptor", "size", "flagged_covered", "unflagged_covered"
    assert [document[key] for key in keys] == ["optimal", {"job": ["b"]}, 1, 45, 10]
    assert document["input"]["digest"].startswith("sha256:")


def test_no_descriptor_is_not_called_fair(run):
    text = run("descriptor", "--preset", "vod").stdout
    assert "No such descriptor exists" in text
    assert "may still be flagged far too often" in " ".join(text.split())
    assert "fair" not in text.lower().replace("fairness of outlier", "")


def test_frontier(run):
    document = json.loads(run("frontier", "--json", "--no-chance").stdout)
    points = [(point["beta"], point["alpha"]) for point in document["points"]]
    assert points == [(0, 920), (5, 20), (50, 10), (100, 0)]
    assert (document["complete"], document["chance"]) == (True, None)
    text = run("frontier").stdout
    assert "clearly better than shuffled" in " ".join(text.split())
    assert "\x1b" not in text
    assert "[bold]c" in text


def test_a_review_is_saved_and_read_by_later_runs(run, tmp_path):
    assert run("descriptor", *QUERY, "--review", typed="h\nKnown cause\nq\n").exit_code == 0
    path = tmp_path / "fairflag-decisions.json"
    assert json.loads(run("descriptor", *QUERY, "--json").stdout)["descriptor"] == {"job": ["a"]}
    later = json.loads(run("descriptor", *QUERY, "--json", "--decisions", path.name).stdout)
    assert (later["descriptor"], later["excluded"]) == ({"job": ["b"]}, [{"job": ["a"]}])
    run("descriptor", *QUERY, "--review", typed="c\n\n")
    decisions = json.loads(path.read_text(encoding="utf-8"))["decisions"]
    assert [(d["descriptor"], d["judgement"], d["reason"]) for d in decisions] == [
        ({"job": ["a"]}, "harmless", "Known cause"),
        ({"job": ["b"]}, "concern", ""),
    ]


def test_a_review_never_offers_a_padded_descriptor(run):
    result = run("descriptor", *QUERY, "--review", typed="h\n\nh\n\nh\n\n")
    assert result.stdout.count("Found:") == 2
    assert "No other such descriptor exists, but for any that add terms" in result.stdout


def test_a_review_can_judge_one_term(run, tmp_path):
    result = run("descriptor", "--alpha", "20", "--beta", "5", "--review", typed="t\n2\n\n")
    assert "2. job is b" in result.stdout
    saved = json.loads((tmp_path / "fairflag-decisions.json").read_text(encoding="utf-8"))
    assert [decision["descriptor"] for decision in saved["decisions"]] == [{"job": ["b"]}]


def test_a_review_without_answers_saves_nothing(run, tmp_path):
    assert run("descriptor", *QUERY, "--review", typed="").exit_code == 0
    assert [path.name for path in tmp_path.iterdir()] == ["alerts.csv"]


def decisions_file(*decisions, version=1):
    listed = [{"descriptor": {"job": jobs}, "judgement": word} for jobs, word in decisions]
    return json.dumps(
        {"format": "fairflag-decisions", "format_version": version, "decisions": listed}
    )


@pytest.mark.parametrize(
    ("decisions", "note"),
    [
        ([(["a", "gone"], "harmless")], "does not apply"),
        ([(["a"], "harmless"), (["a"], "concern")], "Judged a concern"),
    ],
)
def test_a_stale_or_reversed_decision_excludes_nothing(run, tmp_path, decisions, note):
    (tmp_path / "d.json").write_text(decisions_file(*decisions), encoding="utf-8-sig")
    document = json.loads(run("descriptor", *QUERY, "--json", "--decisions", "d.json").stdout)
    assert document["descriptor"] == {"job": ["a"]}
    assert note in document["notes"][0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "not valid JSON"),
        ("[]", "not a file of review decisions"),
        (decisions_file(version=2), "Upgrade"),
        (decisions_file((["a"], "fine")), "Decision 1"),
    ],
)
def test_a_bad_decisions_file_is_refused_and_kept(run, tmp_path, content, message):
    (tmp_path / "d.json").write_text(content, encoding="utf-8")
    result = run("descriptor", *QUERY, "--review", "--decisions", "d.json", typed="h\n\n")
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert (tmp_path / "d.json").read_text(encoding="utf-8") == content


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--decisions", "absent.json"], "Cannot read the decisions"),
        (["--review", "--decisions", "alerts.csv"], "over the input"),
        (["--review", "--json"], "cannot go with --json"),
        (["--alpha", "0.5"], "--alpha must be"),
    ],
)
def test_bad_options(run, words, message):
    result = run("descriptor", *words)
    assert (result.exit_code, result.stdout, message in result.stderr) == (2, "", True)
