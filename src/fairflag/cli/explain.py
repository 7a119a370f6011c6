"""`fairflag explain`."""

from typing import Any

import click

import fairflag
from fairflag.cli.feedback import deliver
from fairflag.cli.options import Files, declared_options
from fairflag.settings.outputs import ReportOutputs


@click.command(short_help="Show how much of each gap goes with other columns.")
@declared_options
def explain(files: Files, keywords: dict[str, Any], outputs: ReportOutputs) -> None:
    """Adjust each of the audit's gaps for the columns that you name, and share it out among them.

    With no --features, it lists the columns that could be named.

    \b
    fairflag explain alerts.csv --protected sex,race --flag alert
    fairflag explain alerts.csv --config policy.toml --features income,region --group race=Black
    """
    deliver(lambda: fairflag.explain(files, **keywords), outputs)
