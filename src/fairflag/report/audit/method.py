"""What was audited, by what method and within what limits, for the audit's page."""

from collections.abc import Mapping
from typing import Any

from fairflag.report import figures
from fairflag.report.audit.design import Design
from fairflag.report.audit.summary import opening
from fairflag.report.blocks import Fact
from fairflag.report.provenance import source_name
from fairflag.report.wording import capitalised, listed, text_of

MOST_NAMES = 12


def scope(design: Design) -> list[Fact]:
    """What was audited, for the first page."""
    cells, search = design.cells, design.result.search
    names = listed((text_of(attribute.name) for attribute in cells.attributes), most=MOST_NAMES)
    return [
        ("Data", f"{source_name(cells.reading)}."),
        ("People", opening(cells)),
        ("Flagged means", decision(cells.reading.settings)),
        ("Attributes", f"{names}, with {figures.counted(search.groups, 'group')} examined."),
    ]


def decision(settings: Mapping[str, Any]) -> str:
    """The rule that decided who counts as flagged."""
    column = text_of(str(settings.get("flag") or settings.get("score") or "the flag"))
    low = settings.get("low_is_outlier")
    if settings.get("threshold") is not None:
        return f"{column} is {settings['threshold']} or {'less' if low else 'more'}."
    if settings.get("top") is not None:
        return f"{column} is among the {'lowest' if low else 'highest'} {settings['top']}."
    values = settings.get("flagged", "true (or 1, or yes)")
    named = values if isinstance(values, list | tuple) else [values]
    return f"{column} is {listed((text_of(str(value)) for value in named), 'or', most=5)}."


def method(design: Design) -> list[Fact]:
    """How the verdict was reached, in terms that a validator can check."""
    result, terms = design.result, design.terms
    within = ", among people with the same controls" if design.cells.controls else ""
    return [
        ("Ratio", _ratio(design)),
        (
            "Search",
            f"Every group of up to {figures.counted(result.search.depth, 'condition')} was "
            "examined, and groups that allow any set of values were searched by climbing. Each "
            "was compared with everyone else, in both directions.",
        ),
        (
            "Chance",
            f"The flags were shuffled {result.search.deals:,} times{within}, and the same search "
            "was run on each shuffle. A p-value is the share of shuffles whose most uneven group "
            "is as uneven, so it allows for having searched.",
        ),
        (
            design.range_name,
            "The ratios that a likelihood-ratio test does not reject at the level that the "
            "shuffles set. It allows for the search too, so it is wider than the usual interval.",
        ),
        (
            capitalised(terms.excess),
            f"Those beyond what the group would have at everyone else's {terms.rate}{within}.",
        ),
        (
            "Verdict",
            f"Disparity: some group differs significantly, at a ratio above {design.tolerance}. "
            "Within tolerance: there is none, and such a ratio is ruled out for every group "
            "checked. Inconclusive: anything else.",
        ),
    ]


def limits(design: Design) -> list[str]:
    """What no audit of this kind can show."""
    return [
        "The audit covers only these people, these attributes and this decision. It says nothing "
        "of an attribute that is not in the data.",
        "It measures how flags are spread. It does not show why, whether they were justified, or "
        "whether any law was kept or broken.",
        "It treats people as independent, and takes the recorded values to be right.",
        f"A group is assessed only if it, and everyone else, number at least "
        f"{design.result.min_group:,}.",
        "The page holds no individual's record. Hidden counts cannot be worked out within a table, "
        "but comparing tables, or reports on overlapping data, may still narrow them.",
    ]


def _ratio(design: Design) -> str:
    text = f"A group's {design.terms.rate} divided by everyone else's."
    if design.sampled:
        text += " It is estimated as flagged cases per person sampled, in the group over the rest."
    if design.cells.controls:
        text += (
            " The adjusted ratio is Mantel and Haenszel's, over the combinations of controls that "
            "hold both sides. The four counts give the raw ratio."
        )
    return text
