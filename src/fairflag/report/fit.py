"""What `fairflag fit` read and used, and whom its detector flags."""

from collections.abc import Iterator, Mapping

from fairflag import metrics
from fairflag.arrays import Mask
from fairflag.modelling.extract import Extract
from fairflag.modelling.fitted import Trial
from fairflag.report.blocks import Fact, Table
from fairflag.report.console import Block, Line, read_back
from fairflag.report.figures import decimal, percent
from fairflag.report.wording import capitalised, text_of
from fairflag.text import counted, listed

MOST_NAMES = 200
MOST_GROUPS = 12


def fit_blocks(fitted: Trial, extract: Extract) -> Iterator[Block]:
    """What was read and used, and whom the detector flags among the training rows."""
    flags, method, before = fitted.flags, fitted.method, None
    opening = (
        f"{method.title} was trained on {counted(len(flags), 'row')}, and flags "
        f"{flags.sum():,} of them ({percent(flags.sum(), len(flags))})."
    )
    yield from (*read_back(opening, extract.reading), "", Line("Columns", "bold"))
    for heading, names in column_facts(extract.choice.kinds, extract.choice.left_out):
        yield Line(f"{heading}: {names}", bullet="  - ")
    yield Line("--features, --ignore, --numeric and --categorical change this.", bullet="  ")
    if method.uses_groups != "never":
        before = fitted.detector.base_.predict(extract.inputs(method.column)) == -1
    for groups in extract.attributes():
        yield from ("", _rates(groups, flags, before))
    yield ""
    if extract.labels is not None:
        yield Line(_cost(extract.labels.to_numpy() == 1, flags, before), "bold")
    yield from fitted.notes
    if method.holds_rows:
        yield "The model file holds the training rows' features. Guard it as you do the data."
    if before is not None:
        yield (
            "Training rows flatter a detector. `fairflag compare` shows on held-out rows how "
            "evenly it flags, and what that costs."
        )


def column_facts(kinds: Mapping[str, str], left_out: Mapping[str, str]) -> list[Fact]:
    """What became of each column, so that a reader can see one that was misread."""
    titles = {"number": "As numbers", "category": "As categories"}
    names: dict[str, list[str]] = {}
    for name, kind in (*kinds.items(), *left_out.items()):
        title = titles.get(kind, f"Left out. {capitalised(kind)}")
        names.setdefault(title, []).append(text_of(name))
    return [(title, listed(found, most=MOST_NAMES) + ".") for title, found in names.items()]


def _cost(cases: Mask, flags: Mask, before: Mask | None) -> str:
    text = f"Of {counted(int(cases.sum()), 'true case')} it catches {(cases & flags).sum():,}"
    if before is None:
        return f"{text}."
    return (
        f"{text}, against {(cases & before).sum():,} before evening out: "
        f"{(cases & before & ~flags).sum():,} lost and {(cases & flags & ~before).sum():,} gained."
    )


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
