"""The manual shows what its examples really print, and its links lead somewhere."""

import re

import pytest
from click.testing import CliRunner

from fairflag.cli import main
from fairflag.settings.commands import COMMANDS
from manual import DOCS, PAGES, ROOT
from manual.excerpts import excerpt
from manual.lessons import LessonError, is_lesson, refreshed
from manual.reference import REFERENCE_PAGES, generated
from manual.reference.public import public_names

STALE = "Run `python -m manual`, and check that the words around each change still hold."
OPTION = r"(?<!\S)--[a-z-]+"
FIGURE = r"\b\d+(?:[.,]\d+)*"
PRINTED = ["Read 9 rows.", "", "Verdict: none", "Ratio 1.2 for sex.", "Next: wait.", "", "The end."]


@pytest.mark.slow
@pytest.mark.usefixtures("data_folder")
@pytest.mark.parametrize("page", list(filter(is_lesson, PAGES)), ids=lambda page: page.name)
def test_a_lesson_shows_what_it_prints(page, tmp_path):
    assert page.read_text("utf-8") == refreshed(page, tmp_path), STALE


@pytest.mark.parametrize("page", REFERENCE_PAGES, ids=lambda page: page.name)
def test_the_reference_says_what_the_source_does(page):
    assert page.read_text("utf-8") == generated(page), "Run `python -m manual --reference`."


def test_every_public_name_has_a_heading_in_the_reference():
    reference = "".join(map(generated, REFERENCE_PAGES))
    headings = set(re.findall(r"^#+ (\w+)$", reference, re.M))
    assert {name for _, name, _ in public_names()} <= headings


def test_the_reference_leads_from_the_commands_to_every_setting():
    commands = generated(DOCS / "reference/commands.md")
    linked = set(re.findall(r"settings\.md#(\w+)", commands))
    assert linked == {name for command in COMMANDS.values() for name in command.declared}


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ([], PRINTED),
        (["..."], ["..."]),
        (["Read 8 rows."], PRINTED),
        (["Read 8 rows.", "..."], ["Read 9 rows.", "..."]),
        (["...", "Verdict", "Next", "..."], ["...", *PRINTED[2:5], "..."]),
        (["...", "Ratio 1.3 for sex.", "..."], ["...", "Ratio 1.2 for sex.", "..."]),
        (["...", "Next: wait."], ["...", *PRINTED[4:]]),
        (["...", "The end.", "...", "Verdict: none"], ["...", "The end.", "..."]),
    ],
)
def test_an_excerpt_holds_only_printed_lines_in_their_order(shown, expected):
    assert excerpt(shown, PRINTED) == expected


def test_an_excerpt_does_not_stop_inside_a_sentence():
    printed = ["Next step: " + "word " * 13 + "and", "the rest.", "Another line."]
    assert excerpt(["Next step", "..."], printed) == [*printed[:2], "..."]


def test_stale_output_is_replaced(tmp_path):
    def lesson(answer, status):
        return (
            f"```python\nprint(6 * 7)\n```\n\n```output\n{answer}\n```\n\n"
            "```toml\n# a.toml\n```\n\n```console\n$ cat \\\n  a.toml\n# a.toml\n"
            f"$ fairflag nothing\n...\n$ echo $?\n{status}\n```\n"
        )

    page = tmp_path / "page.md"
    page.write_text(lesson(41, 0))
    assert refreshed(page, tmp_path) == lesson(42, 2)


def test_a_command_may_not_fail_unseen(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```console\n$ fairflag nothing\n...\n```\n")
    with pytest.raises(LessonError, match="status 2"):
        refreshed(page, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_that_are_shown_but_not_run_have_real_options(page):
    text = page.read_text("utf-8").replace("\\\n", "")
    for name, rest in re.findall(
        r"(?:^|`)fairflag ([a-z][a-z-]*)( [^`#\n]*--[^`#\n]*)", text, re.M
    ):
        usage = CliRunner().invoke(main, [name, "--help"])
        assert usage.exit_code == 0, name
        assert set(re.findall(OPTION, rest)) <= set(re.findall(OPTION, usage.stdout)), name


def test_each_headline_figure_stands_on_the_page_that_the_readme_cites():
    claims = (ROOT / "README.md").read_text("utf-8").split("## How well it works")[1]
    claims = claims.split("\n## ")[0].split("\n- ")[1:]
    assert claims
    for claim in claims:
        [path] = re.findall(r"\]\(([^#)]+)", claim)
        evidence = (ROOT / path).read_text("utf-8")
        assert set(re.findall(FIGURE, claim)) <= set(re.findall(FIGURE, evidence)), claim


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
