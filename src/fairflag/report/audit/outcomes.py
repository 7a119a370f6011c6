"""What the known outcomes add: how often flags proved right, and each value's rates of error."""

from collections.abc import Sequence
from typing import Any

from fairflag.auditing.estimates import Estimate
from fairflag.cells import RateCounts
from fairflag.columns.attribute import Attribute
from fairflag.report.audit.scorecard import Scorecard
from fairflag.report.blocks import TextTable
from fairflag.report.figures import NOT_AVAILABLE, percent
from fairflag.report.privacy import Disclosure, cells_by_value
from fairflag.report.privacy.groups import GroupKey, group_key, holds, narrowed, sides_of
from fairflag.report.wording import paragraph, scale_order
from fairflag.tabulation.placing import DENOMINATORS
from fairflag.text import counted

HIT_RATE = "precision"  # Its name among an audit's rates.
TOO_FEW_OUTCOMES = "Too few outcomes are known to show how often the decision proved right."
RATE_HEADINGS = {
    "base_rate": "Base rate",
    "flag_rate": "Flag rate",
    "false_positive_rate": "False-positive rate",
    "miss_rate": "Miss rate",
    HIT_RATE: "Hit rate",
}
RATE_MEANINGS = {
    "base_rate": "The base rate is the share who were true cases.",
    "false_positive_rate": "The false-positive rate is the share {flag} of those who were not.",
    "miss_rate": "The miss rate is the share of true cases that were not {flag}.",
    HIT_RATE: "The hit rate, or precision, is the share of those {flag} who were true cases.",
}


def hit_rates(scorecard: Scorecard, comparison: Estimate) -> str:
    """The hit-rate test for one comparison, in a sentence. It is empty where it does not apply."""
    view = scorecard.view
    cells = view.cells
    if cells.outcomes is None or view.lead.is_complement or comparison.within:
        return ""
    if not _groups_shown(scorecard).issuperset(sides_of(comparison)):
        return TOO_FEW_OUTCOMES
    own = view.disclosure.inside(group_key(comparison.group))
    if comparison.excepted:
        own = ~own
    others = view.disclosure.inside(group_key(comparison.against)) if comparison.against else ~own
    weights = view.design.analysed(cells.outcomes)
    said = []
    for side in (own, others):
        reviewed = int(cells.outcomes.rows[side].sum())
        right = int(cells.outcomes.hits[side].sum())
        if reviewed < view.result.hide_under:
            return TOO_FEW_OUTCOMES
        rate = percent(weights.hits[side].sum(), weights.rows[side].sum())
        said.append(
            f"{rate} ({right:,} of {reviewed:,}{' before weighting' if view.is_weighted else ''})"
        )
    return (
        f"The hit rate, which is how often the decision proved right, is {said[0]} against "
        f"{said[1]}. A lower one can mean that a group is {view.words.flag} on weaker evidence."
    )


def rates_table(scorecard: Scorecard, names: Sequence[str], most: int) -> TextTable | None:
    """The rates of each named attribute's `most` largest values, if there is a label."""
    view = scorecard.view
    if not view.result.rates:
        return None
    shown = _groups_shown(scorecard)
    headings = RATE_HEADINGS | {"flag_rate": f"Share {view.words.flag}"}
    rows = []
    left_out = 0
    for name in names:
        rates = view.result.rates[name]
        by_value = list(zip(*rates.values(), strict=True))
        values = tuple(shares[0].value for shares in by_value)
        largest_first = sorted(range(len(values)), key=lambda at: -by_value[at][0].rows)
        listed = [at for at in largest_first if group_key({name: [values[at]]}) in shown][:most]
        left_out += len(values) - len(listed)
        order = scale_order(Attribute(name, values)) or largest_first
        for at in filter(set(listed).__contains__, order):
            row = {"Group": view.names.group({name: [values[at]]})}
            for rate, share in zip(rates, by_value[at], strict=True):
                row[headings[rate]] = NOT_AVAILABLE if share.rate is None else percent(share.rate)
            rows.append(row)
    if not rows:
        return None
    meanings = (RATE_MEANINGS.get(rate, "") for rate in view.result.rates[names[0]])
    note = paragraph(
        *(meaning.format(flag=view.words.flag) for meaning in meanings),
        "These rates are raw, use the known outcomes, and are not tested.",
        f"Left out: {counted(left_out, 'smaller value')}." if left_out else "",
    )
    return TextTable.of("", rows, note=note)


def _groups_shown(scorecard: Scorecard) -> set[GroupKey]:
    """The groups whose rates by outcome may be shown."""
    result = scorecard.view.result
    counts = result.cells.rate_counts
    if counts is None:
        return set()
    return result.remembered("outcomes", lambda: _release(scorecard, counts))


def _release(scorecard: Scorecard, counts: RateCounts) -> set[GroupKey]:
    """A value's rates can be worked out from each other, so it is shown in all of them or none.

    The sides of the disparities have only a hit rate, and come first in that.
    """
    view = scorecard.view
    attributes = view.cells.attributes
    values: dict[GroupKey, Any] = {}
    hidden = []
    for attribute, codes in zip(attributes, counts.codes.T, strict=True):
        shares = next(iter(view.result.rates[attribute.name].values()))
        for share, profiles in zip(shares, cells_by_value(codes), strict=True):
            group = {attribute.name: [share.value]}
            # One who is outside the audited rate may have a value that the audit does not know.
            if share.value not in attribute.values or view.disclosure.shows_group(group):
                values[group_key(group)] = profiles
            else:
                hidden.append(profiles)
    found = [each.estimate for each in scorecard.comparisons.disparities]
    sides = sides_of(*(each for each in found if not each.within))
    combinations = {key: holds(key, attributes, counts.codes) for key in sides if key not in values}
    combinations = {key: mask for key, mask in combinations.items() if key in view.disclosure.shown}

    shown = set()
    rate_names = next(iter(view.result.rates.values()))
    for name, (people, hits) in zip(rate_names, counts.counts, strict=True):
        groups = combinations | values if name == HIT_RATE else values
        disclosure = Disclosure(people, hits, view.result.hide_under)
        for profiles in hidden:
            disclosure.note_small(profiles)
        allowed = disclosure.allowed(groups, first=[key for key in sides if key in groups])
        among = {narrowed(key, DENOMINATORS[name]): key for key in allowed}
        released = {among[key] for key in view.disclosure.release_in_document(list(among))}
        values = {key: profiles for key, profiles in values.items() if key in released}
        if name == HIT_RATE:
            shown = released.intersection(combinations)
    return shown.union(values)
