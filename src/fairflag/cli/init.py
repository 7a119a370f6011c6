"""`fairflag init`."""

import os
import shlex
import sys
from pathlib import Path
from typing import Any

import click

from fairflag.cli.feedback import progress_bar
from fairflag.cli.interview import answering, ask_for_roles
from fairflag.cli.options import Files, declared_options
from fairflag.errors import InputError, Question, mention
from fairflag.io.output import check_destination, expanded, write_new_file
from fairflag.settings.inputs import InputSettings
from fairflag.settings.kinds import as_list
from fairflag.settings.outputs import InitOutputs
from fairflag.settings.plans import Part, Plan
from fairflag.settings.roles import Roles

FIRST_PART = Part(title="Who is flagged")


@click.command(short_help="Show a table's columns, and write a first plan for a study.")
@declared_options
def init(files: Files, keywords: dict[str, Any], outputs: InitOutputs) -> None:
    """Show each column of FILE, and write a commented plan for `fairflag study`.

    At a terminal, it asks for the roles of the columns and about whatever the table leaves open.
    Elsewhere it writes the roles that are given, and leaves the rest as comments.

    \b
    fairflag init alerts.csv
    fairflag init alerts.csv --protected sex,race --flag alert -o alerts.toml
    """
    from fairflag.io.input_files import InputFiles
    from fairflag.report.console import show
    from fairflag.report.study.first_plan import commented_plan, overview_blocks
    from fairflag.studies import check_plan
    from fairflag.studies.overview import overview

    path = str(outputs.output)
    _check_files(as_list(files), path)
    Roles(**keywords)
    opened = InputFiles(files)
    plan = Plan(keywords=keywords, parts=(FIRST_PART,))
    is_attended = at_a_terminal()

    def describe(plan: Plan) -> Any:
        reading = Roles(**plan.keywords_of(FIRST_PART)).given(InputSettings)
        with progress_bar():
            return overview(opened, InputSettings(**reading))

    plan, table = answering(plan, describe) if is_attended else (plan, describe(plan))
    show(overview_blocks(table))

    questions: tuple[Question, ...] = ()
    if is_attended:
        plan = ask_for_roles(plan, table, lambda plan: check_plan(plan, opened))
    elif _has_roles(plan):
        try:
            check_plan(plan, opened)
        except InputError as error:
            if not error.questions:
                raise
            questions = error.questions

    plan = _as_seen_from(Path(path).parent, plan, as_list(files))
    write_new_file(path, commented_plan(plan, table, questions).encode("utf-8", "backslashreplace"))
    left = "Answer its open questions. Then run" if questions else "Now run"
    left = left if _has_roles(plan) else "Fill in `protected` and who was flagged. Then run"
    command = shlex.join(["fairflag", "study", path, "--report", "study.html"])
    click.echo(f"\nWrote {path}. {left}: {command}", err=True)


def at_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def _check_files(files: list[str], path: str) -> None:
    if "-" in files:
        raise InputError("A plan names its file, so it cannot be made from standard input.")
    if os.path.lexists(expanded(path)):
        raise InputError(f"{path} exists already. Name another file with {mention('output')}.")
    check_destination(path)


def _has_roles(plan: Plan) -> bool:
    try:
        Roles(**plan.keywords_of(FIRST_PART)).check_auditable()
    except InputError:
        return False
    return True


def _as_seen_from(folder: Path, plan: Plan, files: list[str]) -> Plan:
    """The plan with its files, whose relative paths start in the plan's own folder."""

    def relative(file: str) -> str:
        if expanded(file).is_absolute():
            return file
        return Path(os.path.relpath(file, expanded(folder).resolve())).as_posix()

    keywords = dict(plan.keywords)
    if "population" in keywords:
        keywords["population"] = relative(keywords["population"])
    return Plan(data=tuple(map(relative, files)), keywords=keywords, parts=plan.parts)
