"""`fairflag demo`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fairflag.cli.feedback import searching
from fairflag.io.output import check_destination

if TYPE_CHECKING:
    import polars as pl

    from fairflag.auditing.estimates import Conditions
    from fairflag.auditing.result import AuditResult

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
    """Audit a detector, explain its leading gap, and mend it."""
    import fairflag
    from fairflag.datasets import CLAIM_ATTRIBUTES

    claims = _flagged_claims()
    before = fairflag.audit(
        claims, protected=CLAIM_ATTRIBUTES, flag="alert", label="fraud", title=TITLE
    )
    before.save_report(report)
    yield OPENING
    yield from _audit_part(before)
    yield _explanation_part(claims, before.findings[0].group)
    yield _mending_part(claims, before)


def _flagged_claims() -> "pl.DataFrame":
    """This year's claims, with the detector's `alert` and the rescorer's `mended` flags."""
    from sklearn.ensemble import IsolationForest

    from fairflag.datasets import CLAIM_ATTRIBUTES, CLAIM_FEATURES, simulate_claims
    from fairflag.detectors import FairRescorer

    last_year = simulate_claims(seed=1)
    rescorer = FairRescorer(IsolationForest(), contamination=0.05, tolerance=1.1, random_state=0)
    groups = last_year.select(CLAIM_ATTRIBUTES)
    rescorer.fit(last_year.select(CLAIM_FEATURES), sensitive_features=groups)

    claims = simulate_claims(CLAIMS)
    features = claims.select(CLAIM_FEATURES)
    outlier = -1  # As scikit-learn marks one.
    return claims.with_columns(
        alert=rescorer.base_.predict(features) == outlier,
        mended=rescorer.predict(features) == outlier,
    )


def _audit_part(result: "AuditResult") -> Iterator[Any]:
    from fairflag.report.blocks import Section

    said = result.present("text")
    summary = said.summary
    blocks = [f"{summary.title}. {summary.conclusion}", [str(summary.statements[0])], ""]
    yield Section("1. Whom does it flag too often? (fairflag audit)", blocks)
    scorecard = said.charts[0].table
    assert scorecard is not None
    yield replace(scorecard, title="", note="")


def _explanation_part(claims: "pl.DataFrame", group: "Conditions") -> Any:
    import fairflag
    from fairflag.datasets import CLAIM_ATTRIBUTES, CLAIM_FEATURES
    from fairflag.report.blocks import Section
    from fairflag.report.charts import BarChart

    why = fairflag.explain(
        claims, protected=CLAIM_ATTRIBUTES, flag="alert", features=CLAIM_FEATURES, group=group
    )
    [gap] = why.present("text").sections[0].blocks
    shares = [block for block in gap.blocks if isinstance(block, BarChart)]
    adjusted = (
        "Among people who are alike in the other columns, the ratio is "
        f"{why.gaps[0].adjusted_ratio:.2f}."
    )
    return Section("2. Why? (fairflag explain)", [f"{adjusted} {CAUSE}", "", *shares])


def _mending_part(claims: "pl.DataFrame", before: "AuditResult") -> Any:
    import polars as pl

    import fairflag
    from fairflag.datasets import CLAIM_ATTRIBUTES
    from fairflag.report.blocks import Section, TextTable

    group = before.findings[0].group
    meets_all = pl.all_horizontal(pl.col(name).is_in(values) for name, values in group.items())
    inside = claims.select(meets_all).to_series().to_numpy()
    fraud = claims["fraud"].to_numpy() == 1
    old = claims["alert"].to_numpy()
    new = claims["mended"].to_numpy()
    after = fairflag.audit(claims, protected=CLAIM_ATTRIBUTES, flag="mended")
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
    blocks = [MEND, "", TextTable.of("", rows, "Audit"), cost]
    return Section("3. Can it do better? (fairflag fit, fairflag compare)", blocks)
