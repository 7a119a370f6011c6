"""`fairflag demo`."""

from pathlib import Path

import click

import fairflag
from fairflag.cli.feedback import deliver
from fairflag.cli.training import hasten_training
from fairflag.settings.outputs import ReportOutputs


@click.command()
@click.option(
    "--report",
    metavar="FILE",
    default="fairflag-demo.html",
    show_default=True,
    help="Where to write the HTML report.",
)
def demo(report: str) -> None:
    """Study a detector on simulated benefit claims.

    It finds a disparity, explains it, looks for Davidson and Ravi's descriptors, and sets FairOD
    beside the rescorer. It needs no files or network, and leaves FairOD out if JAX is missing.
    """
    from fairflag.datasets import flagged_claims
    from fairflag.studies.demo import can_train_fairod, demo_plan

    hasten_training()
    outputs = ReportOutputs(report=Path(report).resolve())
    deliver(lambda: fairflag.study(demo_plan(), flagged_claims()), outputs)
    if not can_train_fairod():
        click.echo("To see FairOD too, install the `train` extra.", err=True)
