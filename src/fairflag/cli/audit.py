"""`fairflag audit`."""

from pathlib import Path
from typing import Any

import click

from fairflag.arguments import CONFIDENCE, MIN_GROUP, TOLERANCE
from fairflag.cli.feedback import print_json, searching
from fairflag.cli.options import role_options
from fairflag.errors import InputError
from fairflag.io.output import check_destination

GATES = ("beyond-tolerance", "disparity", "inconclusive")


def _split_references(_: click.Context, __: click.Parameter, given: list[str]) -> dict[str, str]:
    references = dict(text.split("=", 1) for text in given if "=" in text)
    if len(references) < len(given):
        raise InputError("Give --reference once for each attribute, such as race=White.")
    return references


@click.command()
@role_options
@click.option(
    "--reference",
    metavar="COLUMN=VALUE",
    multiple=True,
    callback=_split_references,
    help="The value that an attribute's table is shown against. It never changes the verdict.",
)
@click.option("--favourable", is_flag=True, help="The flag is a good outcome, such as being hired.")
@click.option(
    "--tolerance",
    default=TOLERANCE,
    show_default=True,
    help="The highest acceptable ratio between two rates of being flagged, or of not being.",
)
@click.option("--confidence", default=CONFIDENCE, show_default=True, help="From 0.5 to 0.999.")
@click.option(
    "--min-group", default=MIN_GROUP, show_default=True, help="The smallest group to assess."
)
@click.option("--seed", default=0, show_default=True, help="Fixes the shuffles.")
@click.option("--budget", type=int, help="Work allowed for proving the best box, in cell visits.")
@click.option("--report", metavar="FILE", help="Write a self-contained HTML report.")
@click.option("--csv", metavar="FILE", help="Write the findings as CSV.")
@click.option("--json", is_flag=True, help="Print the result as JSON instead of text.")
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
    _check_outputs(report, csv)

    from fairflag import auditing
    from fairflag.report.audit.text import print_audit

    with searching():
        result = auditing.audit(file, **settings)
        if descriptors:
            _ = result.descriptor_tests
        if report:
            result.save_report(report)
        if csv:
            result.save_csv(csv)
    if json:
        print_json(result.to_dict(descriptors=descriptors))
    else:
        print_audit(result, descriptors=descriptors)
    for path in filter(None, (report, csv)):
        click.echo(f"Wrote {path}", err=True)
    failed = result.beyond_tolerance, bool(result.findings), result.verdict != "within_tolerance"
    if any(failed[GATES.index(gate)] for gate in fail_on):
        raise SystemExit(1)


def _check_outputs(report: str | None, csv: str | None) -> None:
    for path in filter(None, (report, csv)):
        check_destination(path)
    if report and csv and Path(report).resolve() == Path(csv).resolve():
        raise InputError(f"--report and --csv both name {report}. Give each its own file.")
