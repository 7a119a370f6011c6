"""Run a page's code blocks from top to bottom, and put what they print into the page.

| Block | What is done with it |
| --- | --- |
| `python` | It is run. An `output` block after it shows what it printed |
| `console` | Each line that begins with `$ ` is run, and the lines after it show what it printed |
| `toml` | If its first line is a comment such as `# plan.toml`, it is saved under that name |

Other blocks, such as `sh` and `py`, are left alone. A console runs `fairflag`, `cat FILE` and
`head -n LINES FILE`. A command that fails must be followed by `echo $?`, which shows its status.
"""

import io
import re
import shlex
from contextlib import chdir, redirect_stdout
from pathlib import Path

from click.testing import CliRunner

from fairflag.cli import main
from manual.excerpts import excerpt

BLOCK = re.compile(r"^```(?P<language>python|output|console|toml)\n(?P<body>.*?)^```$", re.M | re.S)
# A command goes on over lines that end in a backslash. What it printed runs to the next prompt.
COMMAND = re.compile(r"^\$ (?P<typed>(?:.*\\\n)*.*)\n(?P<shown>(?:(?!\$ ).*\n)*)", re.M)
# What a command says about its own speed differs from one run to the next.
PROGRESS = re.compile(r"Compiling the search\..*|[A-Z][^:.]*: \d+%")
SHOW_STATUS = "echo $?"


class LessonError(Exception):
    """A page asks for something that failed, or that cannot be run."""


def is_lesson(page: Path) -> bool:
    return bool(BLOCK.search(page.read_text(encoding="utf-8")))


def refreshed(page: Path, folder: Path) -> str:
    """The page with its real output. Its files are written in `folder`, which should be empty."""
    text = page.read_text(encoding="utf-8")
    lesson = _Lesson(page.name)
    with chdir(folder):
        return BLOCK.sub(lesson.run_block, text)


class _Lesson:
    """What one block leaves for the next: Python's names, and what was last printed."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.python_names = {"__name__": "lesson"}
        self.python_printed = ""
        self.status = 0

    def run_block(self, block: re.Match[str]) -> str:
        language = block["language"]
        body = block["body"]
        if language == "python":
            lines_above = block.string.count("\n", 0, block.start("body"))
            self.run_python("\n" * lines_above + body)  # So that errors give the page's line.
        elif language == "output":
            body = _as_shown(body, self.python_printed)
        elif language == "console":
            body = COMMAND.sub(self.run_command, body)
        elif file_name := re.match(r"# (\S+\.toml)\n", body):
            Path(file_name[1]).write_text(body, encoding="utf-8")
        return f"```{language}\n{body}```"

    def run_python(self, code: str) -> None:
        with redirect_stdout(io.StringIO()) as printed:
            exec(compile(code, self.name, "exec"), self.python_names)
        self.python_printed = printed.getvalue()

    def run_command(self, command: re.Match[str]) -> str:
        typed = command["typed"]
        printed = self.printed_by(shlex.split(typed.replace("\\\n", "")))
        shows_status = command.string.startswith(f"$ {SHOW_STATUS}\n", command.end())
        if self.status and not shows_status:
            raise LessonError(f"{self.name}: {typed}\nexited with status {self.status}:\n{printed}")
        return f"$ {typed}\n{_as_shown(command['shown'], printed)}"

    def printed_by(self, words: list[str]) -> str:
        last_status = self.status
        self.status = 0
        match words:
            case ["fairflag", *arguments]:
                run = CliRunner().invoke(main, arguments, prog_name="fairflag", terminal_width=80)
                self.status = run.exit_code
                lines = run.output.splitlines(keepends=True)
                return "".join(line for line in lines if not PROGRESS.fullmatch(line.rstrip()))
            case ["cat", path]:
                return Path(path).read_text(encoding="utf-8-sig")
            case ["head", "-n", count, path]:
                lines = Path(path).read_text(encoding="utf-8-sig").splitlines(keepends=True)
                return "".join(lines[: int(count)])
            case ["echo", "$?"]:
                return str(last_status)
        raise LessonError(f"{self.name}: a console cannot run {words[0]}. Use an sh block.")


def _as_shown(shown: str, printed: str) -> str:
    printed_lines = [line.rstrip() for line in printed.rstrip().splitlines()]
    return "".join(f"{line}\n" for line in excerpt(shown.splitlines(), printed_lines))
