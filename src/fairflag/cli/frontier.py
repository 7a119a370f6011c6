"""`fairflag frontier`, and the options that it shares with `fairflag descriptor`."""

from collections.abc import Callable
from typing import Any

import click

import fairflag
from fairflag.arguments import MIN_GROUP
from fairflag.cli.feedback import print_json, searching
from fairflag.cli.options import json_option, role_options, seed_option, stack

search_options = stack(
    click.option("--cross", default=1, help="2 also offers pairs of values as single terms."),
    click.option("--binary", is_flag=True, help="Columns hold 0 and 1, and only the 1 counts."),
    click.option("--chance/--no-chance", default=True, help="Compare with shuffles (the default)."),
    seed_option,
    click.option("--budget", type=int, help="Work allowed for the search, in cell visits."),
    click.option("--min-group", default=MIN_GROUP, help="The smallest group to print."),
    json_option,
)


def search(work: Callable[..., Any], file: str, json: bool, min_group: int, **options: Any) -> None:
    """Call `work` on the file, and print the descriptors that it finds."""
    from fairflag.report.console import show
    from fairflag.report.descriptors import blocks

    with searching():
        result = work(file, **options)
    if json:
        print_json(result.to_dict())
    else:
        show(blocks(result, min_group))


@click.command()
@role_options
@search_options
def frontier(**settings: Any) -> None:
    """Trace the best descriptors of the flagged, beside chance.

    A descriptor is an OR of protected values. For each number of flagged people that it may miss
    (beta), this finds the fewest unflagged people that it must cover (alpha).

    \b
    fairflag frontier alerts.csv --protected sex,race,age --flag alert
    """
    search(fairflag.frontier, **settings)
