"""`explain`, from data to an adjusted ratio and each column's share of each gap."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from fairflag.auditing.procedure import run_audit
from fairflag.detectors import load
from fairflag.errors import InputError
from fairflag.explaining.features import as_numbers, candidates, read_features
from fairflag.explaining.gaps import explain_gap
from fairflag.explaining.result import Explanation, GapExplanation
from fairflag.explaining.sampling import HIT, draw_people, fetch_rows
from fairflag.io.rows import PEOPLE
from fairflag.modelling.features import FeatureOptions
from fairflag.progress import advance
from fairflag.settings.declaring import takes
from fairflag.settings.follow_ups import ExplainSettings
from fairflag.settings.roles import Roles
from fairflag.tabulation.procedure import tabulate_source
from fairflag.tabulation.source import open_input

MOST_GAPS = 10


@takes(ExplainSettings)
def explain(data: Any, settings: ExplainSettings) -> Explanation:
    """Adjust each of an audit's gaps for the other columns, and share it out among them.

    Parameters
    ----------
    data
        A path or any data frame. A large one is sampled in its own engine.
    settings

    Examples
    --------
    >>> counts = {"sex": ["F", "F", "M", "M"], "work": ["cash", "salary"] * 2}
    >>> counts |= {"people": [3000, 1000, 1000, 3000], "alerts": [600, 50, 200, 150]}
    >>> gap = explain(counts, protected="sex", count="people", flagged_count="alerts").gaps[0]
    >>> round(gap.ratio, 1), round(gap.adjusted_ratio, 1), gap.columns[0].column
    (1.9, 1.0, 'work')
    """
    settings.check_auditable()
    group, against, model = settings.group, settings.against, settings.model
    named = {key: list(getattr(settings, key)) for key in FeatureOptions.__annotations__}
    path = model if isinstance(model, str) else None
    detector = load(path) if path else model
    inputs = list(getattr(detector, "feature_names_in_", ()))
    if detector is not None and not (inputs and hasattr(detector, "outlier_score")):
        raise InputError("--model takes a fairflag detector that was fitted on named columns.")
    asked = named | {"features": named["features"] + inputs}
    others = list(chain(*asked.values())) if asked["features"] else []
    every_column = not others or bool(settings.count)
    source = audited = open_input(data, settings, others, every_column)
    run = run_audit(tabulate_source(source, settings), settings)
    if source.roles.controls and not any(line.gap for line in run.result.scorecard):
        # The strata ran out of people, so the raw gaps are adjusted for the controls instead.
        raw = _without_controls(settings)
        audited = replace(source, roles=raw)
        run = run_audit(tabulate_source(audited, raw), raw)
    audit, measurer, groups = run.result, run.measurer, run.leading_groups()
    cells = audit.cells
    if not cells.design.has_rates:
        raise InputError(
            "explain needs everyone, not a --population-sample. Audit with --controls."
        )
    if cells.records and cells.records.rows.sum() > cells.rows.sum():
        raise InputError(
            "explain needs one row for each person, and some in --unit have several. Sum up each "
            "person's rows first, and keep their number as a column: it often accounts for a gap."
        )
    groups = [measurer.space.named_group(group, against)] if group else groups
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
    recorded = settings.recorded(Roles) | audit.settings | given
    kind = None if detector is None else type(detector).__name__
    more = len(groups) - len(gaps)
    return Explanation(audit, recorded, tuple(explained), more, choice.kinds, choice.left_out, kind)


def _without_controls(settings: ExplainSettings) -> ExplainSettings:
    bins = {name: cuts for name, cuts in settings.bins.items() if name in settings.protected}
    return settings.replaced(controls=None, bins=bins)
