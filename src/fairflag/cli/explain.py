"""`fairflag explain`."""

from typing import Any

import click

import fairflag
from fairflag.cli.feedback import deliver
from fairflag.cli.options import Files, declared_options
from fairflag.settings.outputs import ReportOutputs


@click.command(short_help="Show which other columns are associated with each gap.")
@declared_options
def explain(files: Files, keywords: dict[str, Any], outputs: ReportOutputs) -> None:
    """Adjust each of the audit's gaps for the other columns, and share it out among them.

    \b
    fairflag explain alerts.csv --protected sex,race --flag alert
    fairflag explain alerts.csv --config policy.toml --group race=Black --against race=White
    """
    deliver(lambda: fairflag.explain(files, **keywords), outputs)
