"""What `fit` and `score` say: what was made of the rows, how sure that is, and what comes next."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from fairflag.arrays import Mask
from fairflag.errors import mention
from fairflag.metrics import Groups
from fairflag.modelling.result import FittedModel
from fairflag.modelling.trials import inputs_of
from fairflag.report.blocks import Fact, Hints, Section, Statement, Summary, TextTable
from fairflag.report.console import Block, read_back, summary_blocks
from fairflag.report.figures import decimal, percent
from fairflag.report.privacy import Disclosure, cells_by_value
from fairflag.report.wording import capitalised, paragraph, pooled, text_of
from fairflag.text import counted, listed

if TYPE_CHECKING:
    from fairflag.scoring import Scored

_MOST_NAMES = 200  # Of the columns that share one fate.
_MOST_LINES = 12  # Of one attribute's groups.


def fit_blocks(model: FittedModel) -> Iterator[Block]:
    """Whom the detector flags among the training rows, and what it read."""
    rates = _TrainingRates(model)
    flags = model.trial.flags
    opening = (
        f"“{text_of(model.trial.method.title)}” was trained on {counted(len(flags), 'row')}, and "
        f"flags {flags.sum():,} of them ({percent(flags.sum(), len(flags))})."
    )
    yield from read_back(opening, model.reading)
    yield ""
    yield from summary_blocks(_summary(model, rates))
    if rates.attributes:
        yield Section("Whom it flags", list(map(rates.table, rates.attributes)))
    facts = [f"{title}: {names}" for title, names in column_facts(model.features, model.left_out)]
    options = listed(map(mention, ("features", "ignore", "numeric", "categorical")))
    yield Section("The columns", [facts, Hints([f"{options} change this."])])
    cautions = list(model.notes)
    if model.trial.method.holds_rows:
        cautions.append("The model file holds the training rows' features. Guard it as the data.")
    if cautions:
        yield Section("Keep in mind", [cautions])


def score_blocks(scored: "Scored", trained_share: float, *, is_queue: bool) -> Iterator[Block]:
    """How many rows were flagged, and what was assumed of them."""
    share = percent(scored.flagged, scored.rows)
    reason = f"The model was set to flag {percent(trained_share)} of its training rows."
    if is_queue:
        reason = "They have the highest scores in this file."
    yield from read_back(
        f"{scored.flagged:,} of {scored.rows:,} flagged ({share}). {reason}", scored.reading
    )


def column_facts(kinds: Mapping[str, str], left_out: Mapping[str, str]) -> list[Fact]:
    """What became of each column, so that a reader can see one that was misread."""
    titles = {"number": "As numbers", "category": "As categories"}
    names: dict[str, list[str]] = {}
    for name, kind in (*kinds.items(), *left_out.items()):
        title = titles.get(kind, f"Left out. {capitalised(kind)}")
        names.setdefault(title, []).append(text_of(name))
    return [(title, listed(found, most=_MOST_NAMES) + ".") for title, found in names.items()]


class _TrainingRates:
    """Each group's flags among the training rows, as far as the rule for small groups allows.

    `before` holds the base's flags, if the method evens one out.
    """

    def __init__(self, model: FittedModel) -> None:
        trial = model.trial
        self.after = trial.flags
        self.before: Mask | None = None
        if trial.method.uses_groups != "never":
            self.before = trial.detector.base_.predict(inputs_of(trial.method, model.extract)) == -1
        self.versions = {"Flagged": self.after}
        if self.before is not None:
            self.versions = {"Before evening out": self.before, "Now": self.after}
        self.attributes = model.extract.attributes()
        rows_of = {
            (groups.name, at): rows
            for groups in self.attributes
            for at, rows in enumerate(cells_by_value(groups.codes))
        }
        all_flags = np.array(list(self.versions.values()))
        disclosure = Disclosure(np.ones(len(self.after)), all_flags, model.hide_under)
        shown = set(disclosure.release(rows_of))

        # What cannot be shown alone shares a line, so that two people do not blank a large group.
        self._hide_under = model.hide_under
        self._lines: dict[str, list[list[int]]] = {}
        for groups in self.attributes:
            places = range(len(groups))
            lines = [[at] for at in places if (groups.name, at) in shown]
            rest = [at for at in places if (groups.name, at) not in shown]
            if len(rest) > 1 and disclosure.release({groups.name: np.isin(groups.codes, rest)}):
                lines.append(rest)
            self._lines[groups.name] = lines

    def shows_each(self, groups: Groups) -> bool:
        """Whether every group has a line of its own."""
        return len(self._lines[groups.name]) == len(groups)

    def fairness(self, groups: Groups, flags: Mask) -> float | None:
        """Among the lines that are shown, since it would give away a hidden group's rate."""
        counts = groups.count(flags)
        rates = [counts[line].sum() / groups.sizes[line].sum() for line in self._lines[groups.name]]
        return float(min(rates) / max(rates)) if len(rates) > 1 and any(rates) else None

    def table(self, groups: Groups) -> TextTable:
        """The largest lines that may be shown."""
        by_size = sorted(self._lines[groups.name], key=lambda line: -groups.sizes[line].sum())
        lines = sorted(by_size[:_MOST_LINES], key=lambda line: (len(line), line))
        counts = [groups.count(flags) for flags in self.versions.values()]
        rows = []
        for line in lines:
            size = groups.sizes[line].sum()
            totals = [found[line].sum() for found in counts]
            flagged = [f"{total:,} ({percent(total, size)})" for total in totals]
            values = [(groups.labels[at][0], groups.sizes[at] >= self._hide_under) for at in line]
            rows.append([pooled(values), f"{size:,}", *flagged])
        left_out = len(groups) - sum(map(len, lines))
        note = f"{counted(left_out, 'group is', 'groups are')} not shown." if left_out else ""
        return TextTable("", [text_of(groups.name), "Rows", *self.versions], rows, note)


def _summary(model: FittedModel, rates: _TrainingRates) -> Summary:
    statements = list(_evenness(rates))
    if model.extract.labels is not None:
        statements.append(
            Statement("True cases", _cases(model.extract.labels.to_numpy() == 1, rates))
        )
    meaning = "Fairness is the lowest group's flag rate divided by the highest, so 1 is even."
    return Summary(
        title="What training found",
        conclusion=paragraph(_conclusion(rates), meaning if rates.attributes else ""),
        statements=statements,
        sureness=(
            "These figures are from the rows that it was trained on, which flatter it. On new rows "
            "it may be less even, and catch fewer."
        ),
        next_step=(
            "Run `compare` to see how it does on rows that it has not seen, and audit its flags "
            "once it is in use."
        ),
    )


def _conclusion(rates: _TrainingRates) -> str:
    if rates.before is None:
        return "This detector ignores groups, so it does nothing to flag them evenly."
    added = int((rates.after & ~rates.before).sum())
    removed = int((rates.before & ~rates.after).sum())
    if not added and not removed:
        return "It flags the same rows as the detector or score that it started from."
    return (
        f"It adds {counted(added, 'flag')} and removes {removed:,}, against the detector or score "
        "that it started from."
    )


def _evenness(rates: _TrainingRates) -> Iterator[Statement]:
    for groups in rates.attributes:
        now = rates.fairness(groups, rates.after)
        if now is None:
            if not rates.shows_each(groups):
                hidden = (
                    "Fairness is hidden, since it would give away the flags of very few people."
                )
                yield Statement(f"By {text_of(groups.name)}", hidden)
            continue
        text = f"Fairness is {decimal(now)}"
        if rates.before is not None:
            text += f", against {decimal(rates.fairness(groups, rates.before))} before evening out"
        if not rates.shows_each(groups):
            text += ", among the lines that are shown"
        yield Statement(f"By {text_of(groups.name)}", f"{text}.")


def _cases(cases: Mask, rates: _TrainingRates) -> str:
    flags = rates.after
    before = rates.before
    text = f"Of {int(cases.sum()):,}, it catches {(cases & flags).sum():,}"
    if before is None:
        return f"{text}."
    return (
        f"{text}, against {(cases & before).sum():,} before evening out: "
        f"{(cases & before & ~flags).sum():,} lost and {(cases & flags & ~before).sum():,} gained."
    )
