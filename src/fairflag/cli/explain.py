"""`fairflag explain`."""

from typing import Any

import click

import fairflag
from fairflag.cli.audit import audit_options
from fairflag.cli.feedback import deliver
from fairflag.cli.options import note_inputs
from fairflag.cli.training import feature_options
from fairflag.errors import InputError


def _split_values(_: click.Context, option: click.Parameter, given: list[str]) -> Any:
    values: dict[str, list[str]] = {}
    for name, equals, value in (text.partition("=") for text in given):
        if not equals:
            raise InputError(f"{option.opts[0]} takes COLUMN=VALUE, such as race=White.")
        values.setdefault(name.strip(), []).append(value)
    return values or None


_VALUES: dict[str, Any] = {"metavar": "COLUMN=VALUE", "multiple": True, "callback": _split_values}


@click.command(short_help="Show which other columns are associated with each gap.")
@audit_options
@feature_options
@click.option("--group", **_VALUES, help="Explain only this group. Repeat for more conditions.")
@click.option("--against", **_VALUES, help="The value to compare it with, if not everyone else.")
@click.option("--model", metavar="FILE", help="Share out a saved detector's scores.")
def explain(file: str, **settings: Any) -> None:
    """Adjust each of the audit's gaps for the other columns, and share it out among them.

    \b
    fairflag explain alerts.csv --protected sex,race --flag alert
    fairflag explain alerts.csv --config policy.toml --group race=Black --against race=White
    """
    note_inputs(*filter(None, [settings["model"]]))
    deliver(fairflag.explain, file, settings)
