"""`fairflag audit`."""

from pathlib import Path
from typing import Any

import click

import fairflag
from fairflag.arguments import CONFIDENCE, MIN_GROUP, TOLERANCE
from fairflag.cli.feedback import deliver
from fairflag.cli.options import output_options, role_options, stack
from fairflag.errors import InputError
from fairflag.io.output import check_destination

GATES = ("beyond-tolerance", "disparity", "inconclusive")


def _split_references(_: click.Context, __: click.Parameter, given: list[str]) -> dict[str, str]:
    references = dict(text.split("=", 1) for text in given if "=" in text)
    if len(references) < len(given):
        raise InputError("Give --reference once for each attribute, such as race=White.")
    return references


audit_options = stack(
    role_options,
    click.option(
        "--reference",
        metavar="COLUMN=VALUE",
        multiple=True,
        callback=_split_references,
        help="The value that an attribute's table is shown against. It never changes the verdict.",
    ),
    click.option("--favourable", is_flag=True, help="The flag is a good outcome, such as a job."),
    click.option(
        "--tolerance",
        default=TOLERANCE,
        show_default=True,
        help="The highest acceptable ratio between two rates of being flagged, or of not being.",
    ),
    click.option("--confidence", default=CONFIDENCE, show_default=True, help="From 0.5 to 0.999."),
    click.option(
        "--min-group", default=MIN_GROUP, show_default=True, help="The smallest group to assess."
    ),
    click.option("--seed", default=0, show_default=True, help="Fixes every random choice."),
    click.option("--budget", type=int, help="Work allowed to prove the best box, in cell visits."),
    output_options,
)


@click.command()
@audit_options
@click.option("--csv", metavar="FILE", help="Write the findings as CSV.")
@click.option("--descriptors", is_flag=True, help="Add Davidson and Ravi's tests to the output.")
@click.option(
    "--fail-on",
    type=click.Choice(GATES),
    multiple=True,
    help="Exit with status 1 on this result. Each also fails those listed before it.",
)
def audit(
    file: str,
    report: str | None,
    csv: str | None,
    json: bool,
    descriptors: bool,
    fail_on: tuple[str, ...],
    **settings: Any,
) -> None:
    """Find the groups that a system flags too often.

    \b
    fairflag audit alerts.csv --protected sex,race,age --flag alert
    fairflag audit scores.xlsx --protected sex,age --score risk --top 5% --report audit.html
    """
    if csv:
        check_destination(csv)
    if report and csv and Path(report).resolve() == Path(csv).resolve():
        raise InputError(f"--report and --csv both name {report}. Give each its own file.")

    def work() -> Any:
        result = fairflag.audit(file, **settings)
        if descriptors:
            _ = result.descriptor_tests
        if csv:
            result.save_csv(csv)
        return result

    result = deliver(work, report, json, descriptors=descriptors)
    if csv:
        click.echo(f"Wrote {csv}", err=True)
    failed = result.beyond_tolerance, bool(result.findings), result.verdict != "within_tolerance"
    if any(failed[GATES.index(gate)] for gate in fail_on):
        raise SystemExit(1)
