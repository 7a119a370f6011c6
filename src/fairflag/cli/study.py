"""`fairflag study`."""

from typing import Any

import click

import fairflag
from fairflag.cli.feedback import deliver, print_json
from fairflag.cli.options import note_inputs, output_options
from fairflag.cli.training import hasten_training
from fairflag.errors import InputError
from fairflag.settings.outputs import StudyOutputs
from fairflag.settings.plans import read_plan


@click.command(short_help="Run a plan of several audits, for one report.")
@click.argument("plan_file", metavar="PLAN.toml")
@click.option(
    "--data",
    metavar="FILE",
    multiple=True,
    help="Read this table, in place of the plan's own. Repeat for several files.",
)
@output_options(StudyOutputs)
def study(plan_file: str, data: tuple[str, ...], **typed: Any) -> None:
    """Run every part of a plan on one table, and give one report of them all.

    `fairflag init FILE` writes a first plan.

    \b
    fairflag study plan.toml --report study.html
    """
    from fairflag.studies.result import check_gates

    note_inputs(plan_file, *data)
    plan = read_plan(plan_file)
    given = {name: value for name, value in typed.items() if value}
    outputs = StudyOutputs(**plan.outputs | given)
    if not data:
        note_inputs(*map(plan.located, plan.data))
    check_gates(plan, outputs.fail_on)
    for key in plan.unused_keys:
        click.echo(f"Warning: no part takes the plan's `{key}`, so it changes nothing.", err=True)
    if any(part.command == "compare" for part in plan.parts):
        hasten_training()
    try:
        result = deliver(lambda: fairflag.study(plan, list(data) or None), outputs)
    except InputError as error:
        if error.questions and outputs.json:
            print_json({"questions": [question.to_dict() for question in error.questions]})
        raise
    # Words that are typed replace the plan's, as any option replaces a settings file's.
    if any(map(result.fails, given.get("fail_on", [None]))):
        raise SystemExit(1)
