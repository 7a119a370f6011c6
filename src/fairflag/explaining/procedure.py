"""`explain`, from data to an adjusted ratio and each column's share of each gap."""

import os
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from fairflag.auditing.follow_up import audit_source, open_for_audit
from fairflag.auditing.revisiting import group_of, revisit
from fairflag.columns.options import parse_names
from fairflag.detectors import load
from fairflag.errors import InputError
from fairflag.explaining.features import as_numbers, candidates, read_features
from fairflag.explaining.gaps import explain_gap
from fairflag.explaining.result import Explanation, GapExplanation
from fairflag.explaining.sampling import HIT, draw_people, fetch_rows
from fairflag.io.rows import PEOPLE
from fairflag.modelling.features import FeatureOptions
from fairflag.progress import advance
from fairflag.tabulation.roles import Names

MOST_GAPS = 10


def explain(
    data: Any,
    *,
    features: Names = None,
    group: Mapping[str, Any] | None = None,
    against: Mapping[str, Any] | None = None,
    model: Any = None,
    **options: Any,
) -> Explanation:
    """Adjust each of an audit's gaps for the other columns, and share it out among them.

    Parameters
    ----------
    data
        A path or any data frame. A large one is sampled in its own engine.
    features
        The columns to use, beside the `controls`. By default, all but those with a role, and
        identifiers, dates, outcomes and any that restate the flag or an attribute.
    group, against
        One comparison, such as ``{"race": "Black"}`` and ``{"race": "White"}``, in place of the
        audit's. Without `against`, it is with everyone else.
    model
        A detector, or its file, whose scores are shared out in place of a surrogate's.
    **options
        The keywords of `fairflag.audit`, and `ignore`, `numeric` and `categorical` as in `compare`.

    Examples
    --------
    >>> counts = {"sex": ["F", "F", "M", "M"], "work": ["cash", "salary"] * 2}
    >>> counts |= {"people": [3000, 1000, 1000, 3000], "alerts": [600, 50, 200, 150]}
    >>> gap = explain(counts, protected="sex", count="people", flagged_count="alerts").gaps[0]
    >>> round(gap.ratio, 1), round(gap.adjusted_ratio, 1), gap.columns[0].column
    (1.9, 1.0, 'work')
    """
    options["features"] = features
    named = {
        key: list(parse_names(options.pop(key, None))) for key in FeatureOptions.__annotations__
    }
    path = os.fspath(model) if isinstance(model, str | os.PathLike) else None
    detector = load(path) if path else model
    inputs = list(getattr(detector, "feature_names_in_", ()))
    if detector is not None and not (inputs and hasattr(detector, "outlier_score")):
        raise InputError("--model takes a fairflag detector that was fitted on named columns.")
    if against and not group:
        raise InputError("--against needs --group.")
    asked = named | {"features": named["features"] + inputs}
    others = list(chain(*asked.values())) if asked["features"] else None
    source = audited = open_for_audit(data, options, others)
    audit = audit_source(source, options)
    if source.roles.controls and not any(line.gap for line in audit.scorecard):
        # The strata ran out of people, so the raw gaps are adjusted for the controls instead.
        audited = replace(source, roles=replace(source.roles, controls=()))
        audit = audit_source(audited, options)
    cells, (measurer, groups) = audit.cells, revisit(audit)
    if not cells.design.has_rates:
        raise InputError(
            "explain needs everyone, not a --population-sample. Audit with --controls."
        )
    if cells.records and cells.records.rows.sum() > cells.rows.sum():
        raise InputError(
            "explain needs one row for each person, and some in --unit have several. Sum up each "
            "person's rows first, and keep their number as a column: it often accounts for a gap."
        )
    groups = [group_of(measurer.space, group, against)] if group else groups
    families = list(map(measurer.space.family_of, groups[:MOST_GAPS]))
    gaps = measurer.estimates(groups[:MOST_GAPS], families)
    if not gaps or min(gaps[0].rows, gaps[0].other_rows) < audit.min_group:
        raise InputError(
            f"There is no gap with {audit.min_group:,} people on each side to explain."
        )

    wanted = FeatureOptions(*map(source.table.match, asked.values()))
    columns, explained = candidates(source, wanted), []
    with source.reading():
        rows = fetch_rows(audited, cells, gaps, columns, audit.seed)
        frame, choice = read_features(
            rows[list(columns)].rename(columns), rows, source, cells, wanted
        )
    # Sorted by content, so that neither the order of the rows nor their format leaves a trace.
    order = np.lexsort([rows[HIT].to_numpy(), *map(as_numbers, frame)])
    frame, rows = frame[order], rows[order]
    for at, gap in enumerate(gaps):
        advance("Explaining gaps", at, len(gaps))
        rng, critical = np.random.default_rng(audit.seed), audit.null.critical[families[at]]
        people = draw_people(frame, rows[f"class{at}", PEOPLE], gap, rng)
        with threadpool_limits(1):  # On a busy machine, OpenMP's waiting makes small trees crawl.
            found = explain_gap(gap, people, critical, detector, rng)
        sides = gap.group, gap.excepted, gap.against
        explained.append(GapExplanation(*sides, gap.raw_ratio, gap, **found))
    own = {**named, "group": group, "against": against, "model": path}
    given = {name: value for name, value in own.items() if value}
    settings = source.roles.settings | audit.settings | given
    kind = None if detector is None else type(detector).__name__
    more = len(groups) - len(gaps)
    return Explanation(audit, settings, tuple(explained), more, choice.kinds, choice.left_out, kind)
