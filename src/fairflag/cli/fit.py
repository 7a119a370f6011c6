"""`fairflag fit`."""

from typing import Any

import click

from fairflag.cli.feedback import progress_bar
from fairflag.cli.options import Files, declared_options
from fairflag.cli.training import hasten_training
from fairflag.errors import InputError
from fairflag.io.output import check_destination
from fairflag.modelling import methods
from fairflag.modelling.methods import DROPPER, FOREST, RESCORER
from fairflag.settings.outputs import FitOutputs
from fairflag.settings.training import ExtractSettings, FitSettings


@click.command(short_help="Train a detector that flags groups evenly, and save it.")
@declared_options
def fit(files: Files, keywords: dict[str, Any], outputs: FitOutputs) -> None:
    """Train a detector on FILE, and save it for `fairflag score`.

    Every column is a feature but the protected ones, the label, and those that look like
    identifiers, dates, free text or outcomes. The output lists them all.

    \b
    fairflag fit claims.csv --protected sex -o model.fairflag
    fairflag fit claims.csv --protected sex --score risk --tolerance 1.25 -o model.fairflag
    """
    settings, output = FitSettings(**keywords), str(outputs.output)
    method, base, score, tolerance = (
        settings.method,
        settings.base,
        settings.score,
        settings.tolerance,
    )
    low_is_outlier, contamination, seed = (
        settings.low_is_outlier,
        settings.contamination,
        settings.seed,
    )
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
    if chosen.uses_groups != "never" and not settings.protected:
        raise InputError("Name the attributes to even out with --protected, such as sex,age.")
    inner = (
        methods.column_method(score, low_is_outlier) if score else methods.find_base(base or FOREST)
    )
    chosen = chosen.around(inner)
    hasten_training()
    import numpy as np

    from fairflag.modelling.extract import read_extract
    from fairflag.modelling.fitted import run_trial
    from fairflag.report.console import show
    from fairflag.report.fit import fit_blocks

    detector = chosen.build(contamination, seed, tolerance)
    with progress_bar():
        extract = read_extract(
            files, settings.given(ExtractSettings), scores=[score] if score else []
        )
        rows = np.ones(extract.inputs(score).height, np.bool_)
        fitted = run_trial(chosen, detector, extract, rows, rows)
    blocks = list(fit_blocks(fitted, extract))
    detector.save(output)
    show([*blocks, f"Wrote {output}"])
