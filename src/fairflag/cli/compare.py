"""`fairflag compare`."""

from typing import Any

import click

import fairflag
from fairflag.cli.feedback import deliver
from fairflag.cli.options import Files, declared_options
from fairflag.cli.training import hasten_training
from fairflag.settings.outputs import ReportOutputs


@click.command(short_help="Show how evenly detectors flag, and what that costs.")
@declared_options
def compare(files: Files, keywords: dict[str, Any], outputs: ReportOutputs) -> None:
    """Train detectors on some rows of FILE and judge them on the rest, several times over.

    It weighs each one's gain in Fairness against the true cases that it loses, if there is a
    --label, and recommends one or none.

    \b
    fairflag compare claims.csv --protected sex --label fraud
    fairflag compare claims.csv --protected sex,age --methods classic
    fairflag compare claims.csv --protected sex --label fraud --score risk --tolerance 1.25
    """
    hasten_training()
    deliver(lambda: fairflag.compare(files, **keywords), outputs)
