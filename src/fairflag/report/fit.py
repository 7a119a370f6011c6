"""What `fairflag fit` read and used, and whom its detector flags."""

from collections.abc import Iterator
from typing import Any

from fairflag import metrics
from fairflag.arrays import Mask
from fairflag.modelling.fitted import Fitted
from fairflag.report.blocks import Table
from fairflag.report.console import Block, Line, read_back
from fairflag.report.figures import decimal, percent
from fairflag.report.wording import text_of
from fairflag.text import counted, listed

MOST_NAMES = 40
MOST_GROUPS = 12


def fit_blocks(fitted: Fitted) -> Iterator[Block]:
    """What was read and used, and whom the detector flags among the training rows."""
    flags = _flags(fitted, fitted.detector)
    opening = (
        f"{fitted.method.title} was trained on {counted(len(flags), 'row')}, and flags "
        f"{flags.sum():,} of them ({percent(flags.sum(), len(flags))})."
    )
    yield from read_back(opening, fitted.extract.reading)
    yield from _columns(fitted)
    before = _flags(fitted, fitted.detector.base_) if fitted.method.uses_groups != "never" else None
    for groups in fitted.extract.attributes():
        yield ""
        yield _rates(groups, flags, before)
    yield ""
    yield from fitted.method.notes
    if fitted.method.holds_rows:
        yield "The model file holds the training rows' features. Guard it as you do the data."
    if fitted.method.uses_groups != "never":
        yield (
            "Training rows flatter a detector. `fairflag compare` shows on held-out rows how "
            "evenly it flags, and what that costs."
        )


def _flags(fitted: Fitted, detector: Any) -> Mask:
    flags: Mask = detector.predict(fitted.extract.features) == -1
    return flags


def _columns(fitted: Fitted) -> Iterator[Block]:
    choice = fitted.extract.choice
    headings = {"number": "As numbers", "category": "As categories"}
    for title, columns in (("Features", choice.kinds), ("Left out", choice.left_out)):
        yield from ("", Line(title, "bold")) if columns else ()
        for kind in dict.fromkeys(columns.values()):
            names = (text_of(name) for name in columns if columns[name] == kind)
            heading = headings.get(kind, kind[0].upper() + kind[1:])
            yield Line(f"{heading}: {listed(names, most=MOST_NAMES)}.", bullet="  - ")
    yield Line("--features, --ignore, --numeric and --categorical change this.", bullet="  ")


def _rates(groups: metrics.Groups, flags: Mask, before: Mask | None) -> Table:
    versions = {"Flagged": flags} if before is None else {"Before": before, "Flagged": flags}
    counts = [groups.count(marked) for marked in versions.values()]
    largest = sorted((-groups.sizes).argsort(kind="stable")[:MOST_GROUPS])
    rows = [
        [
            text_of(groups.labels[at][0]),
            f"{groups.sizes[at]:,}",
            *(f"{found[at]:,} ({percent(found[at], groups.sizes[at])})" for found in counts),
        ]
        for at in largest
    ]
    values = [decimal(metrics.fairness(marked, groups)) for marked in versions.values()]
    note = f"Fairness, the lowest rate over the highest: {' before, and now '.join(values)}."
    if len(groups) > MOST_GROUPS:
        note += f" These are the largest {MOST_GROUPS} of {len(groups):,} groups."
    return Table("", [text_of(groups.name), "Rows", *versions], rows, note)
