"""What the flags, the people and the audited rate are called."""

from typing import NamedTuple

from fairflag.cells import Cells
from fairflag.designs.population import EventsInPopulation
from fairflag.report.figures import per_thousand, percent
from fairflag.text import counted


class Words(NamedTuple):
    """The `rate` is the share of `among` who were `verb`, and `complement` that of the rest.

    `flagged` and `unflagged` name those two sides. `among` is empty where it is everyone. `flag`
    is the verb for the flag itself, whatever the rate. `events` names the rows where they are set
    against a table of residents, and is otherwise empty.
    """

    rate: str
    among: str
    verb: str
    complement: str
    complement_verb: str
    flagged: str
    unflagged: str
    excess: str
    person: str
    people: str
    flag: str
    events: str = ""

    def headcount(self, number: int) -> str:
        """A number of people, with its noun."""
        return counted(number, self.person, self.people)


class _Decision(NamedTuple):
    """The forms of one word for the flag. `noun` is empty for a user's word, which has none."""

    verb: str
    negated: str
    negated_adjective: str = ""
    noun: str = ""
    rate: str = ""
    opposite_rate: str = ""


_FLAGGED = _Decision(
    "flagged", "left unflagged", "unflagged", "flags", "flag rate", "share left unflagged"
)
_SELECTED = _Decision(
    "selected", "turned down", "unselected", "selections", "selection rate", "rejection rate"
)


def words_for(cells: Cells) -> Words:
    """The words that these cells' design and naming call for."""
    design = cells.design
    decision = _decision(cells)
    row_word = cells.naming.row_word
    if isinstance(design, EventsInPopulation):
        return _words_for_events(row_word or "events")
    people = row_word or "people"

    def those(manner: str = "", negated: bool = False) -> str:
        """Our own words go before the noun. A user's goes after it, where any participle fits."""
        if decision.noun:
            adjective = decision.negated_adjective if negated else decision.verb
            return f"{manner} {adjective} {people}".strip()
        verb = decision.negated if negated else decision.verb
        return " ".join(filter(None, [people, manner, verb]))

    if decision.noun:
        more = "fewer" if design.lower_is_worse else "excess"
        excess = f"{more} {decision.noun}"
        wrong_excess = f"{more} wrong {decision.noun}"
    else:
        more = "fewer" if design.lower_is_worse else "extra"
        excess = f"{more} {those()}"
        wrong_excess = f"{more} {those('wrongly')}"

    plain = Words(
        rate=decision.rate,
        among="",
        verb=decision.verb,
        complement=decision.opposite_rate,
        complement_verb=decision.negated,
        flagged=those(),
        unflagged=those(negated=True) if design.has_rates else f"sampled {people}",
        excess=excess,
        person=f"of the {row_word}" if row_word else "person",
        people=people,
        flag=decision.verb,
    )
    wrong = plain._replace(
        verb=f"wrongly {decision.verb}", flagged=those("wrongly"), excess=wrong_excess
    )
    by_metric = {
        "flag-rate": plain,
        "false-positive-rate": wrong._replace(
            rate="false-positive rate",
            among=f"{people} {'that' if row_word else 'who'} were not true cases",
            complement=f"share rightly {decision.negated}",
            complement_verb=f"rightly {decision.negated}",
            unflagged=those("rightly", negated=True),
        ),
        "false-discovery-rate": wrong._replace(
            rate="false-discovery rate",
            among=f"{those()} with a known outcome",
            complement="hit rate",
            complement_verb=f"rightly {decision.verb}",
            unflagged=those("rightly"),
        ),
        "miss-rate": plain._replace(
            rate="miss rate",
            among="true cases",
            verb="missed",
            complement="share caught",
            complement_verb="caught",
            flagged="missed cases",
            unflagged="caught cases",
            excess="excess misses",
        ),
    }
    return by_metric[design.metric]


def _words_for_events(events: str) -> Words:
    return Words(
        rate=f"number of {events} per resident",
        among="",
        verb=events,
        complement="",
        complement_verb="",
        flagged=events,
        unflagged="residents",
        excess=f"extra {events}",
        person="resident",
        people="residents",
        flag=events,
        events=events,
    )


def flag_count(cells: Cells, rows: int, flagged: int) -> str:
    """The line that reads the input back: how many were `flagged`, of so many `rows`."""
    words = words_for(cells)
    counts = f"{flagged:,} of {rows:,}"
    if words.events:
        return (
            f"{flagged:,} {words.events} among {rows:,} residents ({per_thousand(flagged / rows)})."
        )
    if cells.design.metric == "false-discovery-rate":
        right = rows - flagged
        return (
            f"{right:,} of {rows:,} {words.among} proved right: a hit rate of "
            f"{percent(right, rows)}."
        )
    share = percent(flagged, rows)
    if words.among:
        return f"{counts} {words.among} were {words.verb}: a {words.rate} of {share}."
    if cells.design.has_rates:
        return f"{counts} {words.verb} ({share})."
    return f"{counts} {words.verb}. The other {rows - flagged:,} are a random sample of everyone."


def _decision(cells: Cells) -> _Decision:
    word = cells.naming.flag_word
    if word:
        return _Decision(
            word, f"not {word}", rate=f"share {word}", opposite_rate=f"share not {word}"
        )
    return _SELECTED if cells.design.lower_is_worse else _FLAGGED
