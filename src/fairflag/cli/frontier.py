"""`fairflag frontier`, and the printing that it shares with `fairflag descriptor`."""

from collections.abc import Callable
from typing import Any

import click

import fairflag
from fairflag.cli.feedback import print_json, searching
from fairflag.cli.options import Files, declared_options
from fairflag.settings.outputs import FrontierOutputs


def print_descriptors(
    search: Callable[..., Any], files: Files, keywords: dict[str, Any], outputs: FrontierOutputs
) -> None:
    """Run a search, and print the descriptors that it finds."""
    from fairflag.report.console import report_blocks, show

    with searching():
        result = search(files, **{"hide_under": outputs.min_group, **keywords})
    if outputs.json:
        print_json(result.to_dict())
    else:
        show(report_blocks(result.present("text")))


@click.command()
@declared_options
def frontier(files: Files, keywords: dict[str, Any], outputs: FrontierOutputs) -> None:
    """Trace the best descriptors of the flagged, beside chance.

    A descriptor is an OR of protected values. For each number of flagged people that it may miss
    (beta), this finds the fewest unflagged people that it must cover (alpha).

    \b
    fairflag frontier alerts.csv --protected sex,race,age --flag alert
    """
    print_descriptors(fairflag.frontier, files, keywords, outputs)
