"""What `fairflag fit` read and used, and whom its detector flags."""

from collections.abc import Iterator, Mapping

import numpy as np

from fairflag import metrics
from fairflag.arguments import MIN_GROUP
from fairflag.arrays import Mask
from fairflag.modelling.result import FittedModel
from fairflag.report.blocks import Fact, Line, Section, TextTable
from fairflag.report.console import Block, read_back
from fairflag.report.figures import decimal, percent
from fairflag.report.privacy import Disclosure, cells_by_value
from fairflag.report.wording import capitalised, pooled, text_of
from fairflag.text import counted, listed

MOST_NAMES = 200
MOST_GROUPS = 12


def fit_blocks(model: FittedModel) -> Iterator[Block]:
    """What was read and used, and whom the detector flags among the training rows."""
    fitted = model.trial
    extract = model.extract
    flags = fitted.flags
    method = fitted.method
    before = None
    opening = (
        f"{method.title} was trained on {counted(len(flags), 'row')}, and flags "
        f"{flags.sum():,} of them ({percent(flags.sum(), len(flags))})."
    )
    yield from read_back(opening, extract.reading)
    facts = list(map(": ".join, column_facts(extract.selection.kinds, extract.selection.left_out)))
    advice = "--features, --ignore, --numeric and --categorical change this."
    yield Section("Columns", [facts, advice])
    if method.uses_groups != "never":
        before = fitted.detector.base_.predict(extract.inputs(method.column)) == -1
    versions = {"Flagged": flags} if before is None else {"Before": before, "Flagged": flags}
    attributes = extract.attributes()
    values = {
        (place, at): rows
        for place, groups in enumerate(attributes)
        for at, rows in enumerate(cells_by_value(groups.codes))
    }
    disclosure = Disclosure(np.ones(len(flags)), np.array([*versions.values()]), MIN_GROUP)
    shown = disclosure.release(values)
    for place, groups in enumerate(attributes):
        yield from ("", _rates(groups, versions, [at for own, at in shown if own == place]))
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


def _rates(groups: metrics.Groups, versions: Mapping[str, Mask], shown: list[int]) -> TextTable:
    """The largest groups that may be shown have a line each, and all others share one."""
    counts = [groups.count(marked) for marked in versions.values()]
    lines = [[at] for at in sorted(sorted(shown, key=lambda at: -groups.sizes[at])[:MOST_GROUPS])]
    rest = [at for at in range(len(groups)) if [at] not in lines]
    rows = []
    for line in filter(None, [*lines, rest]):
        name = pooled([(groups.labels[at][0], groups.sizes[at] >= MIN_GROUP) for at in line])
        size, *found = (each[line].sum() for each in (groups.sizes, *counts))
        rows.append([name, f"{size:,}", *(f"{k:,} ({percent(k, size)})" for k in found)])
    # A hidden group's rate must not be the lowest or the highest, so they count as one.
    parts = [*([at] for at in shown), sorted(set(range(len(groups))) - set(shown))]
    rates = [[found[at].sum() / groups.sizes[at].sum() for at in parts if at] for found in counts]
    values = [decimal(min(each) / max(each) if each[1:] and max(each) else None) for each in rates]
    note = f"Fairness, the lowest rate over the highest: {' before, and now '.join(values)}."
    return TextTable("", [text_of(groups.name), "Rows", *versions], rows, note)
