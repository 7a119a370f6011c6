"""The `fairflag` command. Each command's module imports its heavy parts only when it runs."""

import warnings
from importlib import import_module
from typing import Any

import click

from fairflag import __version__
from fairflag.errors import InputError
from fairflag.text import printable

COMMANDS = ("demo", "audit", "descriptor", "frontier", "fit", "score", "compare")


class Commands(click.Group):
    """Finds each command in the module of its name, and turns bad input into exit status 2."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"fairflag.cli.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except InputError as error:
            click.echo(f"Error: {printable(str(error), keep_lines=True)}", err=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            # Click would exit with 1, which here means that --fail-on matched.
            click.echo("\nStopped.", err=True)
            ctx.exit(130)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    click.echo(f"Warning: {printable(str(message))}", err=True)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Audit whom a system flags too often, and train detectors that flag groups evenly.

    Start with `fairflag demo`. The exit status is 0 for any verdict, 1 where --fail-on matches,
    and 2 for bad input.
    """
