"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from fairflag.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language="python"):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for number, example in enumerate(examples(page), 1):
        exec(compile(example, f"{page.name}, example {number}", "exec"), names)
    assert any("fairflag" in example for example in examples(page))
    Path("policy.toml").write_text("".join(examples(page, "toml")), encoding="utf-8")
    for line in "".join(examples(page, "console")).splitlines():
        if line.startswith("$ fairflag "):
            run = CliRunner().invoke(main, line.removeprefix("$ fairflag "))
            assert run.exit_code == 0, run.output
        else:
            assert line in [*run.stdout.splitlines(), "..."]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
