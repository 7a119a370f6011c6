"""`fairflag audit-score`."""

from typing import Any

import click

import fairflag
from fairflag.cli.feedback import deliver
from fairflag.cli.options import Files, declared_options
from fairflag.settings.outputs import AuditScoreOutputs


@click.command("audit-score", short_help="Audit a score or an amount at every cut at once.")
@declared_options
def audit_score(files: Files, keywords: dict[str, Any], outputs: AuditScoreOutputs) -> None:
    """Say whether a score has a gap at any cut, and whether it means the same for everybody.

    \b
    fairflag audit-score loans.csv --protected sex,race --score rate
    fairflag audit-score scores.csv --protected sex,race --score risk --label fraud
    """
    result = deliver(lambda: fairflag.audit_score(files, **keywords), outputs)
    if any(map(result.fails, outputs.fail_on)):
        raise SystemExit(1)
