"""`fairflag audit`."""

from typing import Any

import click

import fairflag
from fairflag.arguments import CONFIDENCE, MIN_GROUP, TOLERANCE
from fairflag.cli.feedback import deliver
from fairflag.cli.options import output_options, pairs_option, role_options, seed_option, stack

GATES = ("beyond-tolerance", "disparity", "inconclusive")

audit_options = stack(
    role_options,
    pairs_option(
        "--reference", "COLUMN=VALUE", "The value to show a table against. No verdict changes."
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
    seed_option,
    click.option("--budget", type=int, help="Work allowed to prove the best box, in cell visits."),
    output_options,
    click.option("--title", help="The report's title."),
    click.option("--flag-word", metavar="WORD", help='What to say for "flagged", such as frisked.'),
    click.option("--row-word", metavar="WORD", help='What to say for "people", such as stops.'),
    pairs_option("--column-labels", "COLUMN=LABEL", "What to call a column, such as X2=sex."),
    pairs_option("--value-labels", "COLUMN=VALUE=LABEL", "What to call a code, such as X2=1=male."),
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
def audit(file: str, descriptors: bool, fail_on: tuple[str, ...], **settings: Any) -> None:
    """Find the groups that a system flags too often.

    \b
    fairflag audit alerts.csv --protected sex,race,age --flag alert
    fairflag audit scores.xlsx --protected sex,age --score risk --top 5% --report audit.html
    """
    result = deliver(fairflag.audit, file, settings, descriptors=descriptors)
    failed = result.beyond_tolerance, bool(result.findings), result.verdict != "within_tolerance"
    if any(failed[GATES.index(gate)] for gate in fail_on):
        raise SystemExit(1)
