"""`fairflag trend`."""

from typing import Any

import click

import fairflag
from fairflag.cli.feedback import deliver
from fairflag.cli.options import Files, declared_options
from fairflag.settings.outputs import TrendOutputs


@click.command(short_help="Follow each gap over time, test for a change, and raise an alarm.")
@declared_options
def trend(files: Files, keywords: dict[str, Any], outputs: TrendOutputs) -> None:
    """Show each gap by period, test whether it changed, and say when it passed the tolerance.

    \b
    fairflag trend alerts.csv --protected sex,race --flag alert --by date:month --fail-on alarm
    """
    result = deliver(lambda: fairflag.trend(files, **keywords), outputs)
    # A change can be known where an alarm cannot, so it is asked about first.
    gates = sorted(outputs.fail_on, key=lambda gate: gate != "changed")
    if any(map(result.fails, gates)):
        raise SystemExit(1)
