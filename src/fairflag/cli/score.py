"""`fairflag score`."""

import sys
from contextlib import redirect_stdout
from typing import Any

import click

from fairflag.cli.feedback import progress_bar
from fairflag.cli.options import Files, declared_options, note_inputs
from fairflag.io.output import check_destination
from fairflag.settings.outputs import ScoreOutputs


@click.command(short_help="Add a saved detector's scores and flags to a file.")
@click.argument("model", metavar="MODEL")
@declared_options
def score(files: Files, keywords: dict[str, Any], outputs: ScoreOutputs, model: str) -> None:
    """Copy the rows of FILE, with each one's score and flag under MODEL added.

    FILE may be of any size, and needs only the model's features: no protected columns.

    \b
    fairflag score model.fairflag new_claims.csv -o scored.csv
    """
    note_inputs(model)
    output = str(outputs.output)
    check_destination(output)
    from fairflag.detectors import load
    from fairflag.report.console import read_back, show
    from fairflag.report.figures import percent
    from fairflag.scoring import score_file

    detector = load(model)
    with progress_bar():
        scored = score_file(detector, files, output, **keywords)
    opening = (
        f"{scored.flagged:,} of {scored.rows:,} flagged ({percent(scored.flagged, scored.rows)}). "
        f"The model was set to flag {percent(detector.contamination)} of its training rows."
    )
    blocks = list(read_back(opening, scored.reading))
    if output != "-":
        blocks += [
            f"Wrote {output}. The new columns begin with {scored.score_column}.",
            f"To audit it, give `fairflag audit` the option --flag {scored.flag_column}.",
        ]
    with redirect_stdout(sys.stderr if output == "-" else sys.stdout):
        show(blocks)
