"""Train one method on a whole table, and say what came of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fairflag import metrics
from fairflag.errors import InputError
from fairflag.fitting.extract import Extract, ExtractOptions, read_extract
from fairflag.fitting.methods import FOREST, RESCORER, Method, find_base, find_method
from fairflag.metrics.vectors import Mask
from fairflag.progress import advance
from fairflag.report.blocks import Table
from fairflag.report.console import Block, Line, read_back
from fairflag.report.figures import counted, decimal, percent
from fairflag.report.wording import listed, text_of

MOST_NAMES = 40
MOST_GROUPS = 12


@dataclass(frozen=True, eq=False)
class Fitted:
    """A detector, with the table that it was trained on."""

    method: Method
    detector: Any
    extract: Extract

    def blocks(self) -> Iterator[Block]:
        """What was read and used, and whom the detector flags among the training rows."""
        flags = self._flags(self.detector)
        opening = (
            f"{self.method.title} was trained on {counted(len(flags), 'row')}, and flags "
            f"{flags.sum():,} of them ({percent(flags.sum(), len(flags))})."
        )
        yield from read_back(opening, self.extract.reading)
        yield from self._columns()
        before = self._flags(self.detector.base_) if self.method.uses_groups != "never" else None
        for groups in self.extract.attributes():
            yield ""
            yield _rates(groups, flags, before)
        yield ""
        yield from self.method.notes
        if self.method.holds_rows:
            yield "The model file holds the training rows' features. Guard it as you do the data."
        if self.method.uses_groups != "never":
            yield (
                "Training rows flatter a detector. `fairflag compare` shows on held-out rows how "
                "evenly it flags, and what that costs."
            )

    def _flags(self, detector: Any) -> Mask:
        flags: Mask = detector.predict(self.extract.features) == -1
        return flags

    def _columns(self) -> Iterator[Block]:
        choice = self.extract.choice
        headings = {"number": "As numbers", "category": "As categories"}
        for title, columns in (("Features", choice.kinds), ("Left out", choice.left_out)):
            yield from ("", Line(title, "bold")) if columns else ()
            for kind in dict.fromkeys(columns.values()):
                names = (text_of(name) for name in columns if columns[name] == kind)
                heading = headings.get(kind, kind[0].upper() + kind[1:])
                yield Line(f"{heading}: {listed(names, most=MOST_NAMES)}.", bullet="  - ")
        yield Line("--features, --ignore, --numeric and --categorical change this.", bullet="  ")


def fit_table(
    data: Any, name: str, base: str | None, contamination: float, seed: int, table: ExtractOptions
) -> Fitted:
    """Train the named method. The rescorer is built around `base`."""
    method = find_method(name)
    if base and method.name != RESCORER:
        raise InputError("--base names the detector to rescore, so it needs --method rescorer.")
    if not method.scores_new_rows:
        raise InputError(
            f"{method.title} cannot score new rows, so it has no model to save. "
            f"`fairflag compare --methods {method.name}` runs it."
        )
    if method.uses_groups != "never" and not table.get("protected"):
        raise InputError("Name the attributes to even out with --protected, such as sex,age.")
    method = method.around(find_base(base or FOREST))
    detector = method.build(contamination, seed)
    extract = read_extract(data, table)
    advance(f"Training {method.title}", 0, 1)
    detector.fit(extract.features, sensitive_features=extract.protected if extract.groups else None)
    return Fitted(method, detector, extract)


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
