"""The terms of an audit, for page one: its limit, what was examined, and what was allowed for."""

from collections.abc import Iterator

from fairflag.arguments import TOLERANCE
from fairflag.designs.weighted import WeightedSample
from fairflag.designs.withheld import WithheldCounts
from fairflag.report.audit.view import AuditView
from fairflag.report.blocks import Fact
from fairflag.report.wording import capitalised, origin_of_limit, paragraph, text_of
from fairflag.text import fold, listed

MOST_RULES = 3  # The record lists them all.


def limit_sentences(view: AuditView) -> str:
    """What the limit is, and who chose it."""
    tolerance = view.result.tolerance
    lead = view.lead
    if lead.limit > 1:
        limit = f"no group's {lead.rate} should be more than {lead.limit_text} times another's"
    else:
        limit = f"no group's {lead.rate} should be less than {lead.limit_text} times another's"
    if lead.ratio_name == "impact ratio":
        limit += ". That figure is called the impact ratio"

    origin = origin_of_limit(tolerance)
    if tolerance == TOLERANCE and lead.ratio_name == "impact ratio":
        origin = "This is the four-fifths rule, which is fairflag's default."
    other_side = ""
    gaps = [line.gap for line in view.result.scorecard if line.gap]
    if any(map(view.needs_other_side, (*view.result.findings, *gaps))):
        other = view.other_side
        other_side = f"Seen the other way, the limit for the {other.rate} is {other.limit_text}."
    standing = "The limit does not decide whether any law is kept."
    return paragraph(f"The limit is that {limit}.", origin, other_side, standing)


def scope_facts(view: AuditView) -> Iterator[Fact]:
    """What was audited, in no word of the command line's."""
    settings = view.reading.settings
    yield capitalised(view.words.events or view.words.people), view.opening
    meaning = _meaning_of_flag(view)
    if meaning:
        yield capitalised(view.words.flag), meaning
    if settings.get("where"):
        yield "Only where", f"{listed(map(text_of, settings['where']), most=6)}."
    if settings.get("derive"):
        rules = (f"“{text_of(rule)}”" for rule in settings["derive"])
        yield "Recoded", f"{listed(rules, most=MOST_RULES)}."
    columns = set(map(fold, view.cells.columns))  # An answer may also name a file.
    accepted = [name for name in settings.get("accept", ()) if fold(name) in columns]
    if accepted:
        yield "Confirmed", f"that {view.names.columns(accepted)} can be read without recoding."
    yield "Allowed for", allowed_for(view) or "nothing else, so the ratios are raw."


def allowed_for(view: AuditView) -> str:
    """What the figures allow for, as the end of one sentence. It is empty for a plain audit."""
    design = view.design
    names = view.names
    things = []
    if design.stratified:
        things.append(f"differences in {names.columns(design.controls)}")
    if design.cluster:
        cluster = names.column(design.cluster)
        # It is 0 where there were too many to count.
        how_many = f" ({design.clusters:,} in all)" if design.clusters else ""
        things.append(f"decisions going together within each {cluster}{how_many}")
    if isinstance(design, WeightedSample):
        things.append(f"the sampling weights in {names.column(design.weight)}")
    if isinstance(design, WithheldCounts):
        things.append(
            f"each withheld count being anything from {design.least:,} to {design.most:,}"
        )
    if design.by_unit:
        things.append("one person having several rows")
    if view.words.events:
        things.append("the number of residents in each group")
    return f"{listed(things)}." if things else ""


def _meaning_of_flag(view: AuditView) -> str:
    settings = view.reading.settings
    names = view.names
    if view.words.events:
        return ""
    column = settings.get("flag") or settings.get("flagged_count")
    if column and settings.get("flagged"):
        values = listed((names.value(column, value) for value in settings["flagged"]), "or", most=6)
        return f"{names.column(column)} is {values}."
    if column:
        return f"as the column {names.column(column)} says."
    if not settings.get("score"):
        return ""
    score = names.column(settings["score"])
    is_low = settings.get("low_is_outlier")
    if settings.get("top"):
        return f"{score} is among the {'lowest' if is_low else 'highest'} {settings['top']}."
    if "threshold" in settings:
        return f"{score} is {settings['threshold']:.12g} or {'less' if is_low else 'more'}."
    return f"{score} is {'below' if is_low else 'above'} {settings['above']}."
