"""Hold out some rows, and audit the flags that they get."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from fairflag.arrays import Mask, Positions
from fairflag.auditing import AuditResult, audit
from fairflag.columns.attribute import Attribute
from fairflag.errors import InputError, mention
from fairflag.modelling.extract import Extract
from fairflag.tabulation.procedure import tabulate


def hold_out(extract: Extract, share: float, seed: int) -> Mask:
    """Choose a random `share` of each group and outcome. A unit's rows stay together."""
    strata: list[Any] = [grouped.codes for grouped in extract.groups]
    if extract.labels is not None:
        strata.insert(0, extract.labels.to_numpy())
    owners = owners_of(extract)
    first_rows = np.unique(owners, return_index=True)[1]
    rng = np.random.default_rng(seed)
    order = np.lexsort([rng.random(len(first_rows)), *(codes[first_rows] for codes in strata)])
    chosen = np.empty(len(order), np.bool_)
    # Evenly spaced picks from the sorted units give each stratum its share, to within one.
    chosen[order] = np.diff(np.floor(np.arange(len(order) + 1) * share + rng.random())) > 0
    if min(chosen.sum(), (~chosen).sum()) < 2:
        raise InputError(
            f"{mention('test_share', share)} leaves too few rows to train on, or to judge by."
        )
    return chosen[owners]


def audit_held_out(extract: Extract, held: Mask, flags: Mask, **settings: Any) -> AuditResult:
    """Audit over the groups that training saw. Left to itself, an audit would cut ranges anew."""
    attributes = {grouped.attribute.name: grouped.attribute for grouped in extract.groups}
    columns = [pl.Series(attribute.name, codes) for attribute, codes, _ in extract.groups]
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
    return audit(replace(cells, attributes=named, reading=reading), **settings)


def owners_of(extract: Extract) -> Positions:
    """Number each row's person."""
    if (units := extract.units) is None:
        return np.arange(extract.rows)
    names = units.cast(pl.String).str.strip_chars().replace("", None)
    if names.has_nulls():
        raise InputError(
            f"The {mention('unit')} {units.name!r} is empty in {names.null_count():,} rows."
        )
    return names.rank("dense").to_numpy().astype(np.intp) - 1


def _named(coded: Attribute, attribute: Attribute) -> Attribute:
    codes = [int(value or 0) for value in coded.values]
    values = tuple(attribute.values[code] for code in codes)
    return Attribute(attribute.name, values, sum(code < attribute.ordered for code in codes))
