"""Join the reports of a study's parts into one."""

from fairflag.cells import Reading
from fairflag.errors import mention, spell
from fairflag.presented import Presented
from fairflag.report.blocks import REPORT_NAMES, Form, Report
from fairflag.report.privacy.document import under_one_rule
from fairflag.report.provenance import assumptions, shared_assumptions, tries_sentence
from fairflag.report.study.summary import (
    MOST_PARTS_IN_FULL,
    briefs,
    study_cautions,
    study_limit,
    study_summary,
)
from fairflag.report.wording import capitalised
from fairflag.settings.plans import numbered_parts
from fairflag.settings.spelling import as_plan_key
from fairflag.studies.result import Study
from fairflag.tabulation.rates import with_mentions
from fairflag.text import counted


def study_report(study: Study, form: Form) -> Report:
    """A study of one part has nothing to sum up, so its report is that part's."""
    plan = study.plan
    if len(study.parts) == 1:
        [part] = _part_reports(study, form)
        part.title = plan.title or part.title
        part.comment = "\n\n".join(filter(None, [plan.comment, part.comment]))
        return part

    # A terminal and a notebook show only the summary, which is the page's.
    parts = _part_reports(study, "workbook" if form == "workbook" else "page")
    for number, part in enumerate(parts, 1):
        part.title = f"{number}. {part.title or REPORT_NAMES[part.verb]}"
    reading = parts[0].reading
    report = Report(
        "study",
        f"{plan.title or 'A study'}, in {counted(len(parts), 'part')}.",
        Reading(source=reading.source, paths=reading.paths, notes=_notes(parts)),
        settings={},
        title=plan.title,
        author=plan.author,
        date=plan.date,
        comment=plan.comment,
        parts=parts,
        overview=briefs(parts),
        limit=study_limit(parts),
        cautions=study_cautions(parts),
        hints=[f"This is the summary. {mention('report')} writes every part in full."],
    )
    report.summary = study_summary(parts)
    return report


def _notes(parts: list[Report]) -> tuple[str, ...]:
    """What a terminal reads back: each assumption and hint once, with the parts that it is of."""
    numbers: dict[str, list[int]] = {}
    for number, part in enumerate(parts, 1):
        # Many parts' own assumptions would bury the summary. The report has them all.
        left_out = assumptions(part.reading) if len(parts) > MOST_PARTS_IN_FULL else []
        for note in part.reading.notes:
            if note not in left_out:
                numbers.setdefault(note, []).append(number)
    shared = shared_assumptions(parts)
    others = [
        f"{capitalised(numbered_parts(own))}: {note}"
        for note, own in numbers.items()
        if note not in shared
    ]
    return tuple(spell(with_mentions(note), as_plan_key) for note in (*shared, *others))


def _part_reports(study: Study, form: Form) -> list[Report]:
    """Each part's own report, with the plan's words."""
    plan = study.plan
    reports = []
    for each, result in zip(study.parts, _showable(study), strict=True):
        report = result.present(form, **study.shown_in(each.part))
        report.title = each.title
        report.comment = each.part.comment
        report.tries = each.part.tries
        report.author = plan.author
        report.date = plan.date
        if report.tries:
            report.cautions.insert(0, tries_sentence(report.tries))
        reports.append(report)
    return reports


def _showable(study: Study) -> list[Presented]:
    """The parts' results, under one rule for small groups."""

    def share_the_rule() -> list[Presented]:
        results = [each.result for each in study.parts]
        return under_one_rule(results, study.data) if len(results) > 1 else results

    return study.remembered("parts to show", share_the_rule)
