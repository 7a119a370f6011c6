"""`fairflag compare`."""

from typing import Any

import click

import fairflag
from fairflag.arguments import CONFIDENCE, MIN_GROUP, TOLERANCE
from fairflag.cli.feedback import deliver
from fairflag.cli.options import columns_option, declared, output_options, share_option
from fairflag.cli.training import hasten_training, training_options
from fairflag.modelling.methods import FAMILIES, METHODS


@click.command(short_help="Show how evenly detectors flag, and what that costs.")
@columns_option("--protected", help="The attributes to compare by. They are never features.")
@click.option(
    "--methods",
    "--method",
    metavar="NAMES",
    multiple=True,
    callback=lambda _, __, given: ",".join(given).replace(",", " ").split() or None,
    help=f"FairOD and an Isolation Forest unless given. Any of {', '.join(METHODS)}; or the "
    f"families {', '.join(FAMILIES)}. The rescorer infers groups when it scores.",
)
@click.option(
    "--base", metavar="NAME", help="The detector to even out, and to measure all others against."
)
@columns_option("--score", help="An existing score to even out, or two to compare as they are.")
@columns_option("--flag", help="Existing flags to compare, such as an old and a new model's.")
@declared("flagged")
@share_option("--test-share", "30%", "The rows to hold out.")
@click.option("--unit", metavar="COLUMN", help="Whose each row is. A person's rows stay together.")
@click.option(
    "--tolerance",
    type=float,
    help=f"The ratio that the rescorer may leave (else 1), and to judge by (else {TOLERANCE}).",
)
@click.option("--confidence", default=CONFIDENCE, show_default=True, help="As in `fairflag audit`.")
@click.option("--min-group", default=MIN_GROUP, show_default=True, help="As in `fairflag audit`.")
@output_options
@training_options
def compare(file: str, **settings: Any) -> None:
    """Train detectors on some rows of FILE, and judge them on the rest.

    It weighs each one's gain in Fairness against the true cases that it loses, if there is a
    --label, and recommends one or none.

    \b
    fairflag compare claims.csv --protected sex --label fraud
    fairflag compare claims.csv --protected sex,age --methods classic
    fairflag compare claims.csv --protected sex --label fraud --score risk --tolerance 1.25
    """
    hasten_training()
    deliver(fairflag.compare, file, settings)
