"""What a command says while it works, and how it prints JSON."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import combinations
from typing import Any

import click

from fairflag.cli.options import FILE_OPTIONS
from fairflag.errors import InputError
from fairflag.io.output import check_destination, expanded

QUIET_SECONDS = 1.0


def print_json(document: Mapping[str, Any]) -> None:
    """Print strict JSON, alone on standard output."""
    click.echo(json.dumps(document, indent=2, allow_nan=False))


def deliver(work: Callable[..., Any], file: str, settings: dict[str, Any], **shown: Any) -> Any:
    """Call `work` on the file, and write and print its result. `shown` says what else to show."""
    from fairflag.report.console import report_blocks, show

    as_json, paths = settings.pop("json"), {name: settings.pop(name, None) for name in FILE_OPTIONS}
    paths = {name: path for name, path in paths.items() if path}
    for path in paths.values():
        check_destination(path)
    for (one, path), (other, twin) in combinations(paths.items(), 2):
        if expanded(path).resolve() == expanded(twin).resolve():
            raise InputError(f"--{one} and --{other} both name {path}. Give each its own file.")
    with searching():
        result = work(file, **settings)
        for name, path in paths.items():
            getattr(result, f"save_{name}")(path, **({} if name == "csv" else shown))
        said = result.to_dict(**shown) if as_json else result.present("text", **shown)
    if as_json:
        print_json(said)
    else:
        show(report_blocks(said))
    for path in paths.values():
        click.echo(f"Wrote {path}", err=True)
    return result


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show on a terminal's standard error how work that takes over a second is advancing."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    from fairflag.progress import listening

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    line = bar.add_task("")
    started = last_logged = time.monotonic()

    def show(task: str, done: int, total: int) -> None:
        nonlocal last_logged
        now = time.monotonic()
        if console.is_terminal and now - started > QUIET_SECONDS:
            bar.update(line, description=task, completed=done, total=total)
            bar.start()
        elif now - last_logged > 10 * QUIET_SECONDS:
            click.echo(f"{task}: {done / total:.0%}", err=True)
            last_logged = now

    try:
        with listening(show):
            yield
    finally:
        if console.is_terminal:
            bar.stop()


@contextmanager
def searching() -> Iterator[None]:
    """Show progress, and explain the pause if a search has to be compiled first."""
    from numba.core import event

    class CompilationNotice(event.Listener):
        said = False

        def on_start(self, _: object) -> None:
            if not self.said:
                self.said = True
                click.echo("Compiling the search. This happens once for each install.", err=True)

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", CompilationNotice()), progress_bar():
        yield
