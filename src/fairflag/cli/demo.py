"""`fairflag demo`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from fairflag.cli.feedback import searching
from fairflag.io.output import check_destination

CLAIMS = 120_000
OPENING = (
    "An Isolation Forest flags the most unusual 5% of benefit claims for review. The claims are "
    "simulated, and fraud is equally common in every group. The detector never sees anyone's sex, "
    "age or place of birth."
)
TITLE = "A fraud detector, on simulated benefit claims"
CAUSE = "They hold more short jobs, which is innocent, but looks unusual to the detector."
MEND = "A rescorer learns from last year's claims to even out the same detector. On this year's:"
COST = (
    "The cost: {lost:,} frauds that were caught now slip through, while {gained:,} others are "
    "caught. And the rescorer infers groups from the other columns, which some laws treat as "
    "using them."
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

    It finds a disparity, explains it and mends it. It needs no files, network or extras.
    """
    check_destination(report)

    from fairflag.report.console import show

    with searching():
        story = list(_story(report))
    show(story)
    click.echo(f"\nThe audit's report is in {Path(report).resolve()}")


def _story(report: str) -> Iterator[Any]:
    import polars as pl
    from sklearn.ensemble import IsolationForest

    from fairflag import audit, explain
    from fairflag.datasets import CLAIM_ATTRIBUTES, CLAIM_FEATURES, simulate_claims
    from fairflag.detectors import FairRescorer
    from fairflag.report.blocks import Section, Table

    last_year, claims = simulate_claims(seed=1), simulate_claims(CLAIMS)
    features, protected = [*CLAIM_FEATURES], [*CLAIM_ATTRIBUTES]
    mended = FairRescorer(IsolationForest(), contamination=0.05, tolerance=1.1, random_state=0)
    mended.fit(last_year.select(features), sensitive_features=last_year.select(protected))
    old, new = (each.predict(claims.select(features)) == -1 for each in (mended.base_, mended))
    claims = claims.with_columns(alert=old, mended=new)
    before = audit(claims, protected=protected, flag="alert", label="fraud", title=TITLE)
    before.save_report(report)
    said, group = before.present("text"), before.findings[0].group
    yield OPENING
    sentences = [said.verdict.title + ".", *said.verdict.sentences, said.verdict.closing]
    yield Section("1. Whom does it flag too often? (fairflag audit)", [" ".join(sentences), ""])
    assert said.chart and said.chart.table
    yield replace(said.chart.table, title="", note="")

    why = explain(claims, protected=protected, flag="alert", features=features, group=group)
    (_, adjusted, *_), shares = why.present("text").sections[0].blocks[0].blocks
    yield Section("2. Why? (fairflag explain)", [f"{adjusted} {CAUSE}", "", shares])

    meets = pl.all_horizontal(pl.col(name).is_in(values) for name, values in group.items())
    inside, fraud = claims.select(meets).to_series().to_numpy(), claims["fraud"].to_numpy() == 1
    after = audit(claims, protected=protected, flag="mended")
    rows = [
        {
            "": name,
            "Their ratio": f"{flags[inside].mean() / flags[~inside].mean():.2f}",
            "Flagged": f"{flags.sum():,}",
            "Frauds caught": f"{flags[fraud].sum():,}",
            "Audit": result.verdict.replace("_", " "),
        }
        for name, flags, result in (("Before", old, before), ("After", new, after))
    ]
    cost = COST.format(lost=(fraud & old & ~new).sum(), gained=(fraud & new & ~old).sum())
    blocks = [MEND, "", Table.of("", rows, "Audit"), cost]
    yield Section("3. Can it do better? (fairflag fit, fairflag compare)", blocks)
