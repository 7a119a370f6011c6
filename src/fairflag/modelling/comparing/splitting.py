"""Hold out rows by turns, put the turns' results together, and audit the flags."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import stats

from fairflag.arrays import Floats, Mask, Positions
from fairflag.auditing import AuditResult, audit
from fairflag.columns.attribute import Attribute
from fairflag.detectors.base import threshold_for
from fairflag.errors import InputError, mention
from fairflag.modelling.extract import Extract
from fairflag.modelling.trials import Trial
from fairflag.tabulation.procedure import tabulate

# Rows left over after the last whole split are worth another only if they are this part of one.
_SMALLEST_LAST_PART = 0.25
_FEWEST_PEOPLE = 2  # On either side of a split.
_MOST_BY_LOT = 0.25  # The share of a method's flags that a tie may leave to be settled by lot.


class Split(NamedTuple):
    """The rows to train on, and those that are `judged` by what was learnt from them."""

    training: Mask
    judged: Mask


def split_by_turns(extract: Extract, share: float, most: int, seed: int) -> list[Split]:
    """Hold out a random `share` of each group and outcome, and then the next, up to `most` times.

    No row is judged twice, so the splits' results add up. A unit's rows stay together.
    """
    strata: list[Any] = [grouped.codes for grouped in extract.groups]
    if extract.labels is not None:
        strata.insert(0, extract.labels.to_numpy())
    owners = owners_of(extract)
    first_rows = np.unique(owners, return_index=True)[1]
    rng = np.random.default_rng(seed)
    order = np.lexsort([rng.random(len(first_rows)), *(codes[first_rows] for codes in strata)])
    # Systematic sampling: the sorted people go round a circle in steps of `share`. Any arc of that
    # length then holds its share of each stratum, to within one.
    places = np.empty(len(order))
    places[order] = (np.arange(len(order)) * share + rng.random()) % 1

    splits = []
    for turn in range(min(most, math.ceil(1 / share - _SMALLEST_LAST_PART))):
        judged = places // share == turn
        # The last arc may pass the start again. Training leaves out all of it, as in each turn.
        training = ~judged & (places >= (turn + 1) * share - 1)
        if min(judged.sum(), training.sum()) >= _FEWEST_PEOPLE:
            splits.append(Split(training[owners], judged[owners]))
    if not splits:
        raise InputError(
            f"{mention('test_share', share)} leaves too few rows to train on, or to judge by."
        )
    return splits


def turns_of(splits: Sequence[Split]) -> Positions:
    """For each row, the number of the split that judges it, or -1."""
    turns = np.full(len(splits[0].judged), -1)
    for turn, split in enumerate(splits):
        turns[split.judged] = turn
    return turns


def top_flags(scores: Floats, count: int) -> Mask:
    """Flag the highest `count` scores, with lots drawn among the rows that tie for the last places.

    A large tie stays together, as it would in use. Lots would make its method look even.
    """
    if not count:
        return np.zeros(len(scores), np.bool_)
    keeping_ties = scores > threshold_for(scores, count / len(scores))
    if abs(keeping_ties.sum() - count) > _MOST_BY_LOT * count:
        return keeping_ties
    lots = np.random.default_rng(0).random(len(scores))
    flags = np.zeros(len(scores), np.bool_)
    flags[np.lexsort((lots, -scores))[:count]] = True
    return flags


def in_table_order(parts: Sequence[Any], turns: Positions) -> Any:
    """One array for all the judged rows, in the table's order, from an array for each split."""
    turns = turns[turns >= 0]
    whole = np.empty(len(turns), parts[0].dtype)
    for turn, part in enumerate(parts):
        whole[turns == turn] = part
    return whole


def joined_trials(trials: Sequence[Trial], turns: Positions) -> Trial:
    """One method's trials as one, with the notes and the detector of the first.

    Each split's model has a scale of its own, so scores move to the same quantiles of the first's.
    """
    first = trials[0]
    scale = np.sort(first.scores)
    scores = [first.scores]
    for trial in trials[1:]:
        quantiles = (stats.rankdata(trial.scores) - 0.5) / len(trial.scores)
        scores.append(np.interp(quantiles * len(scale) - 0.5, np.arange(len(scale)), scale))
    return replace(
        first,
        scores=in_table_order(scores, turns),
        flags=in_table_order([trial.flags for trial in trials], turns),
        seconds=sum(trial.seconds for trial in trials),
    )


def audit_held_out(extract: Extract, held: Mask, flags: Mask, **settings: Any) -> AuditResult:
    """Audit over the groups that training saw. Left to itself, an audit would cut ranges anew."""
    attributes = {grouped.attribute.name: grouped.attribute for grouped in extract.groups}
    columns = [pl.Series(grouped.attribute.name, grouped.codes) for grouped in extract.groups]
    units = [] if extract.units is None else [extract.units]
    cells = tabulate(
        pl.DataFrame([*columns, *units]).filter(held),
        protected=list(attributes),
        bins=dict.fromkeys(attributes, "none"),
        unit=units[0].name if units else None,
        flag=flags,
    )
    named = tuple(_named(coded, attributes[coded.name]) for coded in cells.attributes)
    reading = replace(
        extract.reading, reconciliation=cells.reading.reconciliation, notes=(), settings={}
    )
    groupings = tuple(grouped.grouping for grouped in extract.groups)
    return audit(replace(cells, attributes=named, groupings=groupings, reading=reading), **settings)


def owners_of(extract: Extract) -> Positions:
    """Number each row's person."""
    units = extract.units
    if units is None:
        return np.arange(extract.rows)
    names = units.cast(pl.String).str.strip_chars().replace("", None)
    if names.has_nulls():
        raise InputError(
            f"The {mention('unit')} {units.name!r} is empty in {names.null_count():,} rows."
        )
    return names.rank("dense").to_numpy().astype(np.intp) - 1


def _named(coded: Attribute, attribute: Attribute) -> Attribute:
    """An attribute whose values are codes of another, with that one's values in their place."""
    codes = [int(value or 0) for value in coded.values]
    values = tuple(attribute.values[code] for code in codes)
    return Attribute(attribute.name, values, sum(code < attribute.ordered for code in codes))
