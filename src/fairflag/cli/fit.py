"""`fairflag fit`."""

from typing import Any

import click

import fairflag
from fairflag.cli.feedback import progress_bar
from fairflag.cli.options import Files, declared_options
from fairflag.cli.training import hasten_training
from fairflag.io.output import check_destination
from fairflag.settings.outputs import FitOutputs


@click.command(short_help="Train a detector that flags groups evenly, and save it.")
@declared_options
def fit(files: Files, keywords: dict[str, Any], outputs: FitOutputs) -> None:
    """Train a detector on FILE, and save it for `fairflag score`.

    Every column is a feature but the protected ones, the label, identifiers, dates, free text and
    those named like an outcome. The output lists them all. With --label, the outcomes help it to
    keep catching cases.

    \b
    fairflag fit claims.csv --protected sex -o model.fairflag
    fairflag fit claims.csv --protected sex --score risk --tolerance 1.25 -o model.fairflag
    """
    output = str(outputs.output)
    check_destination(output)
    hasten_training()
    from fairflag.report.console import show
    from fairflag.report.fit import fit_blocks

    with progress_bar():
        model = fairflag.fit(files, **keywords)
    blocks = list(fit_blocks(model))
    model.save(output)
    show([*blocks, f"Wrote {output}"])
