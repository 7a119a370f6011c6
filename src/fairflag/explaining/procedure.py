"""`explain`, from data to an adjusted ratio and each column's share of each gap."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from fairflag.auditing.estimates import Estimate
from fairflag.auditing.groups import Group
from fairflag.auditing.procedure import run_audit
from fairflag.auditing.steps import AuditRun
from fairflag.cells import Cells
from fairflag.detectors import load
from fairflag.errors import InputError, mention
from fairflag.explaining.comparisons import gaps_to_explain
from fairflag.explaining.features import Features, check_named, columns_to_fetch, read_features
from fairflag.explaining.fetching import fetch_rows, with_content_numbers
from fairflag.explaining.gaps import (
    GapModels,
    has_enough_people,
    with_adjusted_ratio,
    with_detector_shares,
    with_surrogate_shares,
)
from fairflag.explaining.leads import column_leads
from fairflag.explaining.learners import deal_folds
from fairflag.explaining.logistic import logistic_table
from fairflag.explaining.result import Explanation, GapExplanation
from fairflag.explaining.sampling import Records
from fairflag.modelling.features import FeatureOptions
from fairflag.progress import advance
from fairflag.settings.declaring import takes
from fairflag.settings.follow_ups import ExplainSettings
from fairflag.settings.roles import Roles
from fairflag.tabulation.procedure import tabulate_source
from fairflag.tabulation.source import Source, open_input
from fairflag.text import fold

MOST_GAPS = 10  # Each takes a second or two, and a page of its own.
_REFUSED_DESIGNS = {
    "population_sample": "it needs everyone's flag, and a sample's flags are not known",
    "population": "it needs the columns of those who were not flagged, and residents have none",
    "withheld": "its models need every count, and could not hold for all ways to fill them in",
}


@takes(ExplainSettings)
def explain(data: Any, settings: ExplainSettings) -> Explanation:
    """Adjust each of an audit's gaps for the columns named, and share it out among them.

    With no `features` and no `model`, it only lists the columns that could be named.

    Parameters
    ----------
    data
        A path or any data frame. A large one is sampled in its own engine.
    settings

    Examples
    --------
    >>> counts = {"sex": ["F", "F", "M", "M"], "work": ["cash", "salary"] * 2}
    >>> counts |= {"people": [3000, 1000, 1000, 3000], "alerts": [600, 50, 200, 150]}
    >>> roles = {"protected": "sex", "count": "people", "flagged_count": "alerts"}
    >>> explain(counts, **roles).gaps[0].candidates[0].column
    'work'
    >>> gap = explain(counts, features="work", **roles).gaps[0]
    >>> round(gap.ratio, 1), round(gap.adjusted_ratio, 1), gap.columns[0].column
    (1.9, 1.0, 'work')
    """
    return explain_gaps(read_gaps(data, settings), settings)


class GapsToExplain(NamedTuple):
    """An audit's `groups` with their `gaps`, and the `rows` that are to account for them."""

    run: AuditRun
    groups: Sequence[Group]
    gaps: Sequence[Estimate]
    features: Features
    rows: pl.DataFrame
    detector: Any


def read_gaps(data: Any, settings: ExplainSettings) -> GapsToExplain:
    """The step of `explain` that may raise questions."""
    settings.check_auditable()
    _check_design(settings)
    detector = _detector(settings)
    asked = _asked_columns(settings, detector)
    others = list(chain(*asked.values())) if asked["features"] else []
    source = open_input(data, settings, others, not others or bool(settings.count))
    audited, run = _audit(source, settings)
    cells = run.result.cells
    _check_units(cells)

    groups = gaps_to_explain(run, settings)
    gaps = run.measurer.estimates(groups[:MOST_GAPS])
    if not gaps or min(gaps[0].rows, gaps[0].other_rows) < settings.min_group:
        raise InputError(
            f"There is no gap with {settings.min_group:,} people on each side to explain."
        )

    options = _feature_options(asked, source)
    columns = columns_to_fetch(source, options)
    with source.reading():
        rows = fetch_rows(audited, cells, gaps, columns, settings.seed)
        frame = pl.DataFrame(rows[key].alias(name) for key, name in columns.items())
        features = read_features(frame, rows, source, cells, options)
    # What a saved model reads was there to be read before the decision.
    check_named(features, source, trusted=source.table.match(_inputs_of(detector)))
    rows = with_content_numbers(features.frame, rows)
    return GapsToExplain(run, groups, gaps, features, rows, detector)


def explain_gaps(read: GapsToExplain, settings: ExplainSettings) -> Explanation:
    """`explain`, once the table has been read."""
    run, groups, gaps, features, rows, detector = read
    explained = []
    for number, gap in enumerate(gaps):
        advance("Explaining gaps", number, len(gaps))
        critical = run.result.null.critical[run.measurer.space.family_of(groups[number])]
        records = Records.of(features.frame, rows, number)
        with threadpool_limits(1):  # On a busy machine, OpenMP's waiting makes small trees crawl.
            explained.append(_explain_gap(gap, records, features, detector, critical, settings))
    return Explanation(
        audit=run.result,
        settings=_recorded(settings, run),
        gaps=tuple(explained),
        more_gaps=len(groups) - len(gaps),
        features=features.named,
        left_out=features.left_out,
        model=None if detector is None else type(detector).__name__,
    )


def _explain_gap(
    gap: Estimate,
    records: Records,
    features: Features,
    detector: Any,
    critical: float,
    settings: ExplainSettings,
) -> GapExplanation:
    """`critical` is the score that the audit set for the gap, which allows for its search."""
    own_attributes = set(map(fold, gap.group))
    usable = [name for name in features.frame.columns if fold(name) not in own_attributes]
    named = [name for name in usable if name in features.named]
    unnamed = [name for name in usable if name not in features.named]
    explanation = GapExplanation(gap.group, gap.excepted, gap.against, gap.raw_ratio, gap)
    if not usable:
        return replace(explanation, status="no_columns")

    rng = np.random.default_rng(settings.seed)
    people = records.draw(gap, rng)
    if not has_enough_people(people):
        return replace(explanation, status="too_few")
    folds = deal_folds(people, rng)
    candidates = column_leads(people.with_only(unnamed), features.warnings, folds)
    explanation = replace(explanation, candidates=candidates, people_used=len(people.hit))
    if not named:
        return explanation

    logistic = logistic_table(records.with_only(named), settings.confidence)
    models = GapModels(people.with_only(named), folds)
    explanation = with_adjusted_ratio(replace(explanation, logistic=logistic), models, critical)
    if detector is None:
        return with_surrogate_shares(explanation, models, critical, rng)
    return with_detector_shares(explanation, people, detector, critical, rng)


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
    asked["features"] += _inputs_of(detector)
    return asked


def _inputs_of(detector: Any) -> list[str]:
    return [] if detector is None else list(detector.feature_names_in_)


def _feature_options(asked: dict[str, list[str]], source: Source) -> FeatureOptions:
    """`ignore` outranks the rest, so that it can answer a question about a named column."""
    ignored = source.table.match(asked["ignore"])
    kept = {
        key: [name for name in source.table.match(names) if name not in ignored]
        for key, names in asked.items()
    }
    return FeatureOptions(**kept | {"ignore": ignored})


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


def _check_design(settings: ExplainSettings) -> None:
    for name, reason in _REFUSED_DESIGNS.items():
        if getattr(settings, name):
            raise InputError(
                f"explain cannot take {mention(name)}: {reason}. To compare like with like, audit "
                f"with {mention('controls')}."
            )


def _check_units(cells: Cells) -> None:
    if cells.records and cells.records.rows.sum() > cells.rows.sum():
        raise InputError(
            f"explain needs one row for each person, and some in {mention('unit')} have several. "
            f"To explain the rows, name that column in {mention('cluster')} instead. Or sum up "
            "each person's rows first, and keep their number as a column: it often accounts for a "
            "gap."
        )


def _recorded(settings: ExplainSettings, run: AuditRun) -> dict[str, Any]:
    """The keywords that repeat the explanation. A model is recorded only as a file's name."""
    own: dict[str, Any] = {
        **_named_columns(settings),
        "group": settings.group,
        "against": settings.against,
        "against_rest": settings.against_rest,
        "model": settings.model if isinstance(settings.model, str) else None,
    }
    given = {name: value for name, value in own.items() if value}
    return settings.recorded(Roles) | run.result.settings | given
