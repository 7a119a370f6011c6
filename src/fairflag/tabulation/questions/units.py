"""Ask what to do with people whose values differ between their rows, under `unit`."""

from collections.abc import Sequence

from fairflag.columns.grouping import Grouping
from fairflag.errors import Choice, InputError, Question, needs_answers
from fairflag.tabulation.counting import ProfileCounter
from fairflag.tabulation.source import Source
from fairflag.text import counted, listed, quoted


def with_steady_units(
    source: Source, counter: ProfileCounter, attributes: Sequence[Grouping]
) -> ProfileCounter:
    """Leave out the people who changed, if that is the answer. Otherwise raise the question."""
    roles = source.roles
    assert roles.unit
    traits = counter.traits(attributes)
    changing = counter.changing_units(attributes, list(traits))
    people = counted(changing.total(), "person", "people")
    steady = counter.without(changing)
    rows_left = steady.rows.total()
    if roles.skip_changing and rows_left:
        step = f"Left out: the rows of {people} whose values differ between rows"
        source.counts.append((step, counter.rows.total() - rows_left))
        return steady

    names = [
        name for key, name in traits.items() if counter.changing_units(attributes, [key]).total()
    ]
    text = (
        f"For {people}, {listed(map(quoted, dict.fromkeys(names)), 'or')} differs between the rows "
        f"of one {quoted(roles.unit)}, so they cannot be counted once."
    )
    choices = []
    if not roles.cluster:
        settings = {"cluster": roles.unit, "unit": None}
        if roles.skip_changing:
            settings["skip_changing"] = None
        choices.append(Choice("Count rows, and allow for those of one person", settings))
    if rows_left:
        choices.append(Choice("Leave those people out, and count them", {"skip_changing": True}))
    if not choices:
        raise InputError(text)
    raise needs_answers([Question(names[0], f"{text} What should be done?", tuple(choices))])
