"""What a command says while it works, and how it prints JSON."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import click

from fairflag.io.output import check_destination

QUIET_SECONDS = 1.0


def print_json(document: Mapping[str, Any]) -> None:
    """Print strict JSON, alone on standard output."""
    click.echo(json.dumps(document, indent=2, allow_nan=False))


def deliver(work: Callable[[], Any], report: str | None, as_json: bool, **shown: Any) -> Any:
    """Get a result, write its `report` and print it. `shown` says what else it should show."""
    from fairflag.report.console import show

    if report:
        check_destination(report)
    with searching():
        result = work()
        if report:
            result.save_report(report)
    if as_json:
        print_json(result.to_dict(**shown))
    else:
        show(result.present("text", "blocks", **shown))
    if report:
        click.echo(f"Wrote {report}", err=True)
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
