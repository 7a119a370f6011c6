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

    FILE may be of any size, and needs only the model's features. It stops if the model would flag
    a far larger or smaller share than in training, since a column has then probably changed.

    \b
    fairflag score model.fairflag new_claims.csv -o scored.csv
    fairflag score model.fairflag new_claims.csv -o queue.csv --top 200
    """
    note_inputs(model)
    output = str(outputs.output)
    check_destination(output)
    from fairflag.detectors import load
    from fairflag.report.console import show
    from fairflag.report.fit import score_blocks
    from fairflag.scoring import score_file

    detector = load(model)
    with progress_bar():
        scored = score_file(detector, files, output, **keywords)
    blocks = list(score_blocks(scored, detector.contamination, is_queue="top" in keywords))
    if output != "-":
        blocks += [
            f"Wrote {output}. The new columns begin with {scored.score_column}.",
            f"To audit it, give `fairflag audit` the option --flag {scored.flag_column}.",
        ]
    with redirect_stdout(sys.stderr if output == "-" else sys.stdout):
        show(blocks)
