"""What was audited, by what method and within what limits, for the audit's page."""

from fairflag.report.audit.view import AuditView
from fairflag.report.blocks import Fact
from fairflag.report.wording import capitalised, flag_count, text_of
from fairflag.text import counted, listed

MOST_NAMES = 6
MOST_NOTES = 5
LONGEST_NOTE = 200


def scope(view: AuditView) -> list[Fact]:
    """What was audited, with as many assumptions as leave the first page on one sheet."""
    cells, reading = view.cells, view.cells.reading
    names = listed((text_of(attribute.name) for attribute in cells.attributes), most=MOST_NAMES)
    groups = counted(view.result.search.groups, "group")
    facts = [("People", flag_count(cells)), ("Searched", f"{groups}, made from {names}.")]
    if column := reading.settings.get("flag") or reading.settings.get("score"):
        facts.insert(0, ("Decision", f"the column {text_of(str(column))}."))
    notes = [note for note in reading.notes if len(note) <= LONGEST_NOTE][:MOST_NOTES]
    if left := len(reading.notes) - len(notes):
        notes.append(f"The last section lists {counted(left, 'further assumption')}.")
    return [*facts, ("Assumed", " ".join(notes))] if notes else facts


def method(view: AuditView) -> list[Fact]:
    """How the verdict was reached, in terms that a validator can check."""
    result, words = view.result, view.words
    within = ", among people with the same controls" if view.design.stratified else ""
    return [
        ("Ratio", _ratio(view)),
        (
            "Search",
            f"Every group of up to {counted(result.search.depth, 'condition')} was "
            "examined, and groups that allow any set of values were searched by climbing. Each "
            "was compared with everyone else, and each value with the others of its attribute.",
        ),
        (
            "Chance",
            f"The flags were shuffled {result.search.deals:,} times{within}, and the same search "
            "was run on each shuffle. A p-value is the share of shuffles whose most uneven group "
            "is as uneven, so it allows for having searched.",
        ),
        (
            view.range_name,
            "The ratios that a likelihood-ratio test does not reject at the level that the "
            "shuffles set. It allows for the search too, so it is wider than the usual interval.",
        ),
        (
            capitalised(words.excess),
            f"The difference from what the group would have at the others' {words.rate}{within}.",
        ),
        (
            "Verdict",
            f"Disparity: some group differs significantly, at a ratio beyond {view.limit_name}. "
            "Within tolerance: there is none, and one-sided bounds rule out such a ratio for every "
            "group and pair checked. Inconclusive: anything else.",
        ),
    ]


def limits(view: AuditView) -> list[str]:
    """What no audit of this kind can show."""
    return [
        "The audit covers only these people, these attributes and this decision. It says nothing "
        "of an attribute that is not in the data.",
        "It measures how flags are spread. It does not show why, whether they were justified, or "
        "whether any law was kept or broken.",
        "It treats people as independent, and takes the recorded values to be right.",
        f"A group is assessed only if it, and everyone else, number at least "
        f"{view.result.min_group:,}.",
        "The page holds no individual's record. No sum or difference of its counts gives those of "
        "a small group, but other reports on overlapping data might.",
    ]


def _ratio(view: AuditView) -> str:
    text = f"A group's {view.words.rate} divided by that of those it is compared with."
    if view.design.has_rates:
        text += f" The tolerance applies to the inverse ratio of the {view.words.complement} too."
    else:
        text += " It is estimated as flagged cases per person sampled, in the group over the rest."
    if view.design.stratified:
        text += (
            " The adjusted ratio is Mantel and Haenszel's, over the combinations of controls that "
            "hold both sides. The four counts give the raw ratio."
        )
    return text
