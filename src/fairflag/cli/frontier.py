"""`fairflag frontier`, and the options that it shares with `fairflag descriptor`."""

from typing import Any

import click

from fairflag.arguments import MIN_GROUP
from fairflag.cli.feedback import print_json, searching
from fairflag.cli.options import Function, role_options


def search_options(command: Function) -> Function:
    """Add the options that say which terms to search, how hard, and how to print the result."""
    options = [
        click.option("--cross", default=1, help="2 also offers pairs of values as single terms."),
        click.option("--binary", is_flag=True, help="Columns hold 0 and 1, and only the 1 counts."),
        click.option(
            "--chance/--no-chance", default=True, help="Compare with shuffled flags (the default)."
        ),
        click.option("--seed", default=0, show_default=True, help="Fixes the shuffles."),
        click.option("--budget", type=int, help="Work allowed for the search, in cell visits."),
        click.option("--min-group", default=MIN_GROUP, help="The smallest group to print."),
        click.option("--json", is_flag=True, help="Print the result as JSON instead of text."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@role_options
@search_options
def frontier(file: str, json: bool, min_group: int, **settings: Any) -> None:
    """Trace the best descriptors of the flagged, beside chance.

    A descriptor is an OR of protected values. For each number of flagged people that it may miss
    (beta), this finds the fewest unflagged people that it must cover (alpha).

    \b
    fairflag frontier alerts.csv --protected sex,race,age --flag alert
    """
    from fairflag import descriptors
    from fairflag.report.console import show
    from fairflag.report.descriptors import blocks

    with searching():
        result = descriptors.frontier(file, **settings)
    if json:
        print_json(result.to_dict())
    else:
        show(blocks(result, min_group))
