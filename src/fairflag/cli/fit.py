"""`fairflag fit`."""

from typing import Any, cast

import click

from fairflag.cli.feedback import progress_bar
from fairflag.cli.options import columns_option
from fairflag.cli.training import training_options
from fairflag.io.output import check_destination
from fairflag.modelling.methods import FOREST, METHODS

_NAMES = ", ".join(name for name, method in METHODS.items() if method.scores_new_rows)


@click.command(short_help="Train a detector that flags groups evenly, and save it.")
@columns_option("--protected", help="The attributes to even out. They are never features.")
@click.option("-o", "--output", metavar="MODEL", required=True, help="The model file to write.")
@click.option(
    "--method",
    metavar="NAME",
    default="fairod",
    help=f"FairOD unless given. One of {_NAMES}. The rescorer infers groups when it scores.",
)
@click.option("--base", metavar="NAME", help=f"The detector to rescore, if not {FOREST}.")
@training_options
def fit(
    file: str,
    output: str,
    method: str,
    base: str | None,
    contamination: float,
    seed: int,
    **table: Any,
) -> None:
    """Train a detector on FILE, and save it for `fairflag score`.

    Every column is a feature but the protected ones, the label, and those that look like
    identifiers, dates, free text or outcomes. The output lists them all.

    \b
    fairflag fit claims.csv --protected sex -o model.fairflag
    """
    check_destination(output)
    from fairflag.modelling.extract import ExtractOptions
    from fairflag.modelling.fitted import fit_table
    from fairflag.report.console import show
    from fairflag.report.fit import fit_blocks

    with progress_bar():
        fitted = fit_table(file, method, base, contamination, seed, cast(ExtractOptions, table))
    blocks = list(fit_blocks(fitted))
    fitted.detector.save(output)
    show([*blocks, f"Wrote {output}"])
