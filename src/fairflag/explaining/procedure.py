"""`explain`, from data to an adjusted ratio and each column's share of each gap."""

from dataclasses import asdict, replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from fairflag.auditing.procedure import run_audit
from fairflag.auditing.steps import AuditRun
from fairflag.cells import Cells
from fairflag.detectors import load
from fairflag.errors import InputError, mention
from fairflag.explaining.encoding import as_numbers
from fairflag.explaining.features import columns_to_fetch, read_features
from fairflag.explaining.gaps import explain_gap
from fairflag.explaining.result import Explanation
from fairflag.explaining.sampling import HIT, draw_people, fetch_rows
from fairflag.modelling.features import FeatureOptions
from fairflag.progress import advance
from fairflag.settings.declaring import takes
from fairflag.settings.follow_ups import ExplainSettings
from fairflag.settings.roles import Roles
from fairflag.tabulation.procedure import tabulate_source
from fairflag.tabulation.source import Source, open_input

MOST_GAPS = 10  # Each takes a second or two, and a page of its own.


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
    detector = _detector(settings)
    asked = _asked_columns(settings, detector)
    others = list(chain(*asked.values())) if asked["features"] else []
    source = open_input(data, settings, others, not others or bool(settings.count))
    audited, run = _audit(source, settings)
    cells = run.result.cells
    _check_design(cells)

    space = run.measurer.space
    groups = run.leading_groups()
    if settings.group:
        groups = [space.named_group(settings.group, settings.against)]
    gaps = run.measurer.estimates(groups[:MOST_GAPS])
    if not gaps or min(gaps[0].rows, gaps[0].other_rows) < settings.min_group:
        raise InputError(
            f"There is no gap with {settings.min_group:,} people on each side to explain."
        )

    options = FeatureOptions(**{key: source.table.match(names) for key, names in asked.items()})
    columns = columns_to_fetch(source, options)
    with source.reading():
        rows = fetch_rows(audited, cells, gaps, columns, settings.seed)
        features = rows[list(columns)].rename(columns)
        features, selection = read_features(features, rows, source, cells, options)
    features, rows = _sorted_by_content(features, rows)

    explained = []
    for number, gap in enumerate(gaps):
        advance("Explaining gaps", number, len(gaps))
        rng = np.random.default_rng(settings.seed)
        critical = run.result.null.critical[space.family_of(groups[number])]
        people = draw_people(features, rows, number, gap, rng)
        with threadpool_limits(1):  # On a busy machine, OpenMP's waiting makes small trees crawl.
            explained.append(explain_gap(gap, people, critical, detector, rng))
    return Explanation(
        audit=run.result,
        settings=_recorded(settings, run),
        gaps=tuple(explained),
        more_gaps=len(groups) - len(gaps),
        features=selection.kinds,
        left_out=selection.left_out,
        model=None if detector is None else type(detector).__name__,
    )


def _detector(settings: ExplainSettings) -> Any:
    if settings.model is None:
        return None
    detector = load(settings.model) if isinstance(settings.model, str) else settings.model
    if not (hasattr(detector, "feature_names_in_") and hasattr(detector, "outlier_score")):
        raise InputError(
            f"{mention('model')} takes a fairflag detector that was fitted on named columns."
        )
    return detector


def _named_columns(settings: ExplainSettings) -> dict[str, list[str]]:
    return {key: list(getattr(settings, key)) for key in asdict(FeatureOptions())}


def _asked_columns(settings: ExplainSettings, detector: Any) -> dict[str, list[str]]:
    """The columns under each keyword of `FeatureOptions`. A model's inputs are features too."""
    asked = _named_columns(settings)
    if detector is not None:
        asked["features"] += list(detector.feature_names_in_)
    return asked


def _audit(source: Source, settings: ExplainSettings) -> tuple[Source, AuditRun]:
    """The audit whose gaps are explained, and its source."""
    run = run_audit(tabulate_source(source, settings), settings)
    if not settings.controls or any(line.gap for line in run.result.scorecard):
        return source, run
    # The strata ran out of people, so the raw gaps are adjusted for the controls instead.
    bins = {name: cuts for name, cuts in settings.bins.items() if name in settings.protected}
    raw = settings.replaced(controls=None, bins=bins)
    source = replace(source, roles=raw)
    return source, run_audit(tabulate_source(source, raw), raw)


def _check_design(cells: Cells) -> None:
    if not cells.design.has_rates:
        raise InputError(
            f"explain needs everyone, not a {mention('population_sample')}. "
            f"Audit with {mention('controls')}."
        )
    if cells.records and cells.records.rows.sum() > cells.rows.sum():
        raise InputError(
            f"explain needs one row for each person, and some in {mention('unit')} have several. "
            "Sum up each person's rows first, and keep their number as a column: it often accounts "
            "for a gap."
        )


def _sorted_by_content(
    features: pl.DataFrame, rows: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """So that neither the order of the input's rows nor their format leaves a trace."""
    order = np.lexsort([rows[HIT].to_numpy(), *map(as_numbers, features)])
    return features[order], rows[order]


def _recorded(settings: ExplainSettings, run: AuditRun) -> dict[str, Any]:
    """The keywords that repeat the explanation. A model is recorded only as a file's name."""
    own: dict[str, Any] = {
        **_named_columns(settings),
        "group": settings.group,
        "against": settings.against,
        "model": settings.model if isinstance(settings.model, str) else None,
    }
    given = {name: value for name, value in own.items() if value}
    return settings.recorded(Roles) | run.result.settings | given
