"""`fairflag trend`."""

from typing import Any

import click

import fairflag
from fairflag.cli.audit import GATES, audit_options
from fairflag.cli.feedback import deliver
from fairflag.cli.options import TREND_GATES
from fairflag.errors import InputError


@click.command(short_help="Follow each gap over time, test for a change, and raise an alarm.")
@click.option(
    "--by",
    metavar="COLUMN[:UNIT]",
    required=True,
    help="A column of periods, or of dates with a unit, such as date:month. The units are day, "
    "week, month, quarter and year. model:old,new puts labels in order.",
)
@click.option("--cut-each-period", is_flag=True, help="Apply --top within each period.")
@audit_options
@click.option(
    "--fail-on",
    type=click.Choice([*TREND_GATES, *GATES]),
    multiple=True,
    help="Exit with status 1 on this. The audit's words mean alarm, which alone keeps its error "
    "rate over reruns.",
)
def trend(file: str, fail_on: list[str], **settings: Any) -> None:
    """Show each gap by period, test whether it changed, and say when it passed the tolerance.

    \b
    fairflag trend alerts.csv --protected sex,race --flag alert --by date:month --fail-on alarm
    """
    result = deliver(fairflag.trend, file, settings)
    on_alarm = any(gate != "changed" for gate in fail_on)
    if (on_alarm and result.alarm) or ("changed" in fail_on and result.changed):
        raise SystemExit(1)
    if on_alarm and result.people_recur:
        raise InputError("--fail-on needs the alarm, and there can be none where people recur.")
