"""`fairflag demo`."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fairflag.cli.feedback import searching
from fairflag.io.output import check_destination

if TYPE_CHECKING:
    import polars as pl

    from fairflag.auditing import AuditResult

FLAG_RATE = 0.05
SIMULATED = (
    "The claims are simulated. Fraud is equally common in every group, and the detector, an "
    "Isolation Forest, never sees anyone's sex, age or place of birth."
)


@click.command()
@click.option(
    "--report",
    metavar="FILE",
    default="fairflag-demo.html",
    show_default=True,
    help="Where to write the HTML report.",
)
def demo(report: str) -> None:
    """Audit a detector on simulated benefit claims.

    It needs no files and no network. With the `train` extra it goes on to train detectors that
    flag groups more evenly.
    """
    check_destination(report)

    from fairflag.datasets import simulate_claims
    from fairflag.report.audit.text import print_audit
    from fairflag.report.console import Line, show

    claims = simulate_claims()
    show([Line("Part 1. Whom does a fraud detector flag, on simulated claims?", "bold"), ""])
    with searching():
        result = audit_detector(claims)
        result.save_report(report)
    print_audit(result)
    if find_spec("jax") and find_spec("optax"):
        show(["", Line("Part 2. Can a detector do better?", "bold"), ""])
        _compare_detectors(claims)
    else:
        show(
            ["", 'To see fair detectors trained too: pip install ".[train]" in the source folder.']
        )
    click.echo(f"\nThe audit's report is in {Path(report).resolve()}")


def audit_detector(claims: "pl.DataFrame") -> "AuditResult":
    """Flag claims with an Isolation Forest, and audit the flags."""
    from dataclasses import replace

    from sklearn.ensemble import IsolationForest

    from fairflag import audit, tabulate
    from fairflag.datasets import CLAIM_ATTRIBUTES, CLAIM_FEATURES

    features = claims.select(CLAIM_FEATURES).to_numpy()
    risk = -IsolationForest(random_state=0).fit(features).score_samples(features)
    cells = tabulate(
        claims.with_columns(risk=risk),
        protected=list(CLAIM_ATTRIBUTES),
        score="risk",
        top=f"{FLAG_RATE:.0%}",
        label="fraud",
    )
    reading = replace(cells.reading, notes=(SIMULATED, *cells.reading.notes))
    return audit(replace(cells, reading=reading))


def _compare_detectors(claims: "pl.DataFrame") -> None:
    from fairflag import compare
    from fairflag.datasets import CLAIM_ATTRIBUTES

    with searching():
        comparison = compare(
            claims,
            protected=list(CLAIM_ATTRIBUTES),
            label="fraud",
            base="isolation-forest",
            methods=["fairod", "rescorer"],
            contamination=FLAG_RATE,
            test_share=0.5,  # So that the fresh audits have enough flags to say something.
        )
    click.echo(comparison)
