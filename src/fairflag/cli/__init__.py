"""The `fairflag` command. Each command's module imports its heavy parts only when it runs."""

import atexit
import gc
import io
import shutil
import sys
import textwrap
import traceback
import warnings
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from importlib import import_module
from typing import Any, NoReturn

import click

from fairflag import __version__
from fairflag.errors import InputError
from fairflag.settings.commands import COMMANDS
from fairflag.settings.spelling import with_options
from fairflag.text import printable

COMMAND_NAMES = ("demo", "app", "study", *COMMANDS)


class Commands(click.Group):
    """Finds each command in the module of its name, and turns any failure into one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMAND_NAMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMAND_NAMES:
            return None
        name = cmd_name.replace("-", "_")
        command: click.Command = getattr(import_module(f"fairflag.cli.{name}"), name)
        return command

    def main(self, *args: Any, **keywords: Any) -> Any:
        # Imports make up to a million lasting objects, which the collector would keep scanning.
        gc.set_threshold(1_000_000)
        atexit.register(gc.freeze)
        # On Windows, Click would turn a value such as * into the names of files.
        main = partial(super().main, *args, windows_expand_args=False, **keywords)
        return copy_context().run(main)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, command, words = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            typed = command.make_parser(click.Context(command, ctx, name)).parse_args([*words])[2]
            for option in typed:  # Click would let the last one win.
                is_single = isinstance(option, click.Option) and not option.is_flag
                if is_single and not option.multiple and typed.count(option) > 1:
                    raise InputError(f"{option.opts[-1]} is given twice, and takes one value.")
        return name, command, words

    def invoke(self, ctx: click.Context) -> Any:
        """Left to Click and Python, most failures would have the status of --fail-on."""
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                try:
                    return super().invoke(ctx)
                finally:
                    sys.stdout.flush()
        except (click.UsageError, click.exceptions.Exit, SystemExit):
            raise
        except InputError as error:
            message = printable(with_options(error.message), keep_lines=True)
            if error.questions:
                _stop(f"The table leaves something open.\n\n{_wrapped(message)}", 2)
            _stop(f"Error: {message}", 2)
        except (KeyboardInterrupt, click.Abort):
            _stop("\nStopped.", 130)
        except OSError as error:
            sys.stdout = io.StringIO()  # Or Python would fail again to flush it, as it exits.
            _stop(f"Error: {printable(str(error))}", 3)
        except BaseException as error:  # A panic in Polars is no Exception.
            place = traceback.extract_tb(error.__traceback__)[-1]
            _stop(printable(f"Error: unexpected {error!r}, in {place.filename}:{place.lineno}"), 3)


def _wrapped(questions: str) -> str:
    """Wrap the questions for a terminal. Their indented options stay whole, to be pasted."""
    if not sys.stderr.isatty():
        return questions
    width = shutil.get_terminal_size().columns
    lines = questions.splitlines()
    return "\n".join(line if line.startswith(" ") else textwrap.fill(line, width) for line in lines)


def _stop(message: str, status: int) -> NoReturn:
    with suppress(OSError):
        click.echo(message, err=True)
    raise SystemExit(status)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    click.echo(f"Warning: {printable(str(message))}", err=True)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Audit whom a system flags too often, and train detectors that flag groups evenly.

    Start with `fairflag demo`. The exit status is 0 for any verdict, 1 where --fail-on matches,
    2 for bad input, and 3 for any other failure.
    """
