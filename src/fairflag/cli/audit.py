"""`fairflag audit`."""

from typing import Any

import click

import fairflag
from fairflag.cli.feedback import deliver
from fairflag.cli.options import Files, declared_options
from fairflag.settings.outputs import AuditOutputs


@click.command()
@declared_options
def audit(files: Files, keywords: dict[str, Any], outputs: AuditOutputs) -> None:
    """Find the groups that a system flags too often.

    \b
    fairflag audit alerts.csv --protected sex,race,age --flag alert
    fairflag audit scores.xlsx --protected sex,age --score risk --top 5% --report audit.html
    """
    result = deliver(
        lambda: fairflag.audit(files, **keywords), outputs, descriptors=outputs.descriptors
    )
    if any(map(result.fails, outputs.fail_on)):
        raise SystemExit(1)
