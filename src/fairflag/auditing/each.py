"""Repeat an audit within each value of a column, under one error rate with the whole."""

from dataclasses import replace

from fairflag.auditing.estimates import Estimate
from fairflag.auditing.groups import Group
from fairflag.auditing.measuring import Measurer
from fairflag.auditing.result import AuditResult, PartAudit
from fairflag.auditing.shuffles import share_error_rate
from fairflag.auditing.steps import AuditRun, Searched, conclude, search
from fairflag.cells import Cells
from fairflag.progress import advance
from fairflag.settings.auditing import AuditSettings
from fairflag.text import MISSING, quoted


def audit_with_parts(whole: Searched, settings: AuditSettings) -> AuditRun:
    """The verdict is the worst of the whole's and the parts'."""
    cells = whole.space.cells
    parts = {
        value: _like(cells, part, settings.parts_column or "", value) for value, part in cells.parts
    }
    searched = {}
    for place, (value, part) in enumerate(parts.items()):
        advance("Auditing each value", place, len(parts))
        if _can_be_audited(part, settings.min_group):
            searched[value] = search(part, settings.replaced(reference=None), stream=place + 1)

    nulls = share_error_rate(whole.null, [part.null for part in searched.values()])
    run = conclude(whole._replace(null=nulls[0]), settings)
    own_nulls = dict(zip(searched, nulls[1:], strict=True))
    audits = []
    for value, part in parts.items():
        rows = int(part.rows.sum())
        flagged = int(part.flagged.sum())
        if value not in searched:
            audits.append(PartAudit(value, "inconclusive", rows, flagged))
            continue
        references = _shared_references(searched[value], run.result)
        own = conclude(
            searched[value]._replace(null=own_nulls[value], references=references), settings
        )
        result = own.result
        audit = PartAudit(
            value,
            result.verdict,
            rows,
            flagged,
            scorecard=result.scorecard,
            findings=result.findings,
            overall_gaps=_overall_gaps(own.measurer, run.result),
            audit=result,
        )
        audits.append(audit)

    verdicts = {run.result.verdict, *(audit.verdict for audit in audits)}
    worst = next(v for v in ("disparity", "inconclusive", "within_tolerance") if v in verdicts)
    return replace(run, result=replace(run.result, verdict=worst, each=tuple(audits)))


def _like(whole: Cells, part: Cells, column: str, value: str | None) -> Cells:
    """A part keeps the whole's record, with a note for whoever prints its audit alone."""
    note = f"This audit is of only one value of {quoted(column)}: {quoted(value or MISSING)}."
    reading = replace(whole.reading, notes=(note, *whole.reading.notes))
    return replace(part, design=whole.design, naming=whole.naming, reading=reading)


def _can_be_audited(cells: Cells, min_group: int) -> bool:
    counts = cells.design.shuffled(cells.tally)
    return bool(cells.rows.sum() >= 2 * min_group and 0 < counts.hits.sum() < counts.rows.sum())


def _shared_references(part: Searched, whole: AuditResult) -> dict[int, int]:
    """The whole audit's references, wherever this part has enough people of them."""
    references = {}
    for attribute, line in enumerate(whole.scorecard):
        slot = part.space.values.assessable_slot(attribute, line.reference)
        if line.reference is not None and slot is not None:
            references[attribute] = slot
    return references


def _overall_gaps(measurer: Measurer, whole: AuditResult) -> tuple[Estimate, ...]:
    """The whole audit's gaps within one part, so that all parts can be set side by side."""
    space = measurer.space
    groups = []
    for attribute, line in enumerate(whole.scorecard):
        if line.gap:
            slot = space.values.assessable_slot(attribute, line.gap.value)
            against = space.values.assessable_slot(attribute, line.gap.against)
            if slot is not None and against is not None:
                groups.append(Group.pair(space.layout, slot, against))
    return tuple(measurer.estimates(groups)) if groups else ()
