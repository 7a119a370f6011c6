"""`fairflag trend`."""

from typing import Any

import click

import fairflag
from fairflag.cli.feedback import deliver
from fairflag.cli.options import Files, declared_options
from fairflag.settings.outputs import AUDIT_GATES, TREND_GATES, TrendOutputs


@click.command(short_help="Say whether each gap is widening or narrowing, and where it stands.")
@declared_options
def trend(files: Files, keywords: dict[str, Any], outputs: TrendOutputs) -> None:
    """Follow each gap by period: where it stands now, which way it has moved, and since when.

    \b
    fairflag trend alerts.csv --protected sex,race --flag alert --by date:month --fail-on above-now
    """
    result = deliver(lambda: fairflag.trend(files, **keywords), outputs)
    # The rest can be known where an alarm cannot, so the alarm is asked about last.
    gates = sorted(outputs.fail_on, key=[*TREND_GATES, *AUDIT_GATES].index)
    if any(map(result.fails, gates)):
        raise SystemExit(1)
