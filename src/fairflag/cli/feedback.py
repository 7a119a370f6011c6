"""What a command says while it works, and how it prints JSON."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import combinations
from typing import Any, TypeVar, cast

import click

from fairflag.errors import InputError, mention
from fairflag.io.output import check_destination, expanded
from fairflag.settings.kinds import FilePath
from fairflag.settings.outputs import ReportOutputs

QUIET_SECONDS = 1.0

Delivered = TypeVar("Delivered")


def print_json(document: Mapping[str, Any]) -> None:
    """Print strict JSON, alone on standard output."""
    click.echo(json.dumps(document, indent=2, allow_nan=False))


def deliver(work: Callable[[], Delivered], outputs: ReportOutputs, **shown: bool) -> Delivered:
    """Do the `work`, and write and print its result. `shown` says what else to show."""
    from fairflag.report.console import report_blocks, show

    paths = _destinations(outputs)
    with searching():
        result: Any = work()
        if "report" in paths:
            result.save_report(paths["report"], **shown)
        if "workbook" in paths:
            result.save_workbook(paths["workbook"], **shown)
        if "csv" in paths:
            result.save_csv(paths["csv"])
        said = result.to_dict(**shown) if outputs.json else result.present("text", **shown)
    if outputs.json:
        print_json(said)
    else:
        show(report_blocks(said))
    for path in paths.values():
        click.echo(f"Wrote {path}", err=True)
    return cast(Delivered, result)


def _destinations(outputs: ReportOutputs) -> dict[str, str]:
    """The files to write, by setting. They are checked now, before any long work."""
    given = outputs.given()
    paths = {name: given[name] for name in given if isinstance(outputs.declared[name], FilePath)}
    for path in paths.values():
        check_destination(path)
    for first, second in combinations(paths, 2):
        if expanded(paths[first]).resolve() == expanded(paths[second]).resolve():
            raise InputError(
                f"{mention(first)} and {mention(second)} both name {paths[first]}. "
                "Give each its own file."
            )
    return paths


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
