"""`fairflag fit`."""

from typing import Any, cast

import click

from fairflag.cli.feedback import progress_bar
from fairflag.cli.options import columns_option
from fairflag.cli.training import hasten_training, training_options
from fairflag.errors import InputError
from fairflag.io.output import check_destination
from fairflag.modelling import methods
from fairflag.modelling.methods import DROPPER, FOREST, METHODS, RESCORER

_NAMES = ", ".join(name for name, method in METHODS.items() if method.scores_new_rows)


@click.command(short_help="Train a detector that flags groups evenly, and save it.")
@columns_option("--protected", help="The attributes to even out. They are never features.")
@click.option("-o", "--output", metavar="MODEL", required=True, help="The model file to write.")
@click.option(
    "--method",
    metavar="NAME",
    help=f"FairOD unless given, or the rescorer with --score. One of {_NAMES}. The rescorer "
    "infers groups when it scores.",
)
@click.option("--base", metavar="NAME", help=f"The detector to even out, if not {FOREST}.")
@click.option("--score", metavar="COLUMN", help="An existing score to even out.")
@click.option("--tolerance", type=float, help="The ratio that the rescorer may leave, if not 1.")
@training_options
def fit(
    file: str,
    output: str,
    method: str | None,
    base: str | None,
    score: str | None,
    low_is_outlier: bool,
    tolerance: float | None,
    contamination: float,
    seed: int,
    **table: Any,
) -> None:
    """Train a detector on FILE, and save it for `fairflag score`.

    Every column is a feature but the protected ones, the label, and those that look like
    identifiers, dates, free text or outcomes. The output lists them all.

    \b
    fairflag fit claims.csv --protected sex -o model.fairflag
    fairflag fit claims.csv --protected sex --score risk --tolerance 1.25 -o model.fairflag
    """
    check_destination(output)
    chosen = methods.find_method(method or (RESCORER if score else "fairod"))
    if chosen.name != RESCORER and (score or tolerance is not None):
        raise InputError("--score and --tolerance need --method rescorer.")
    if base and (score or chosen.name not in (RESCORER, DROPPER)):
        raise InputError(f"--base needs --method {RESCORER} or {DROPPER}, and no --score.")
    if not chosen.scores_new_rows:
        raise InputError(
            f"{chosen.title} cannot score new rows, so it has no model to save. "
            f"`fairflag compare --methods {chosen.name}` runs it."
        )
    if chosen.uses_groups != "never" and not table["protected"]:
        raise InputError("Name the attributes to even out with --protected, such as sex,age.")
    inner = (
        methods.column_method(score, low_is_outlier) if score else methods.find_base(base or FOREST)
    )
    chosen = chosen.around(inner)
    hasten_training()
    import numpy as np

    from fairflag.modelling.extract import ExtractOptions, read_extract
    from fairflag.modelling.fitted import run_trial
    from fairflag.report.console import show
    from fairflag.report.fit import fit_blocks

    detector = chosen.build(contamination, seed, tolerance)
    with progress_bar():
        extract = read_extract(file, cast(ExtractOptions, table), scores=[score] if score else [])
        rows = np.ones(extract.inputs(score).height, np.bool_)
        fitted = run_trial(chosen, detector, extract, rows, rows)
    blocks = list(fit_blocks(fitted, extract))
    detector.save(output)
    show([*blocks, f"Wrote {output}"])
