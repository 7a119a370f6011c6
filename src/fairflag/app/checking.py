"""Read the table as a draft says, and find the field that each refusal is about."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from fairflag.app.drafts import Draft, Place
from fairflag.app.labels import field_label, in_page_words
from fairflag.app.screens import STEPS, Screen, part_screen, step_screen
from fairflag.app.sequels import sequel_of
from fairflag.errors import InputError, Question
from fairflag.io.rows import no_rows
from fairflag.settings.kinds import ColumnName, ColumnNames, ColumnOrArray, as_list
from fairflag.settings.plan_keys import CUTS
from fairflag.settings.plans import Part, PlanError, PlanQuestion
from fairflag.studies.head_counts import HeadCounts
from fairflag.studies.overview import TableOverview
from fairflag.text import quoted

_PROMPTS = {
    "flag": "Choose the column that says who was flagged.",
    "sheet": "Choose the sheet that holds the table.",
    "positive": "Tick the outcomes that confirm a flag.",
    "flagged": "Tick the values that mean flagged.",
    "score": "Choose the column that holds the score.",
    "flagged_count": "Choose the column that says how many were flagged.",
    "count": "Choose the column that says how many people each row stands for.",
    "population": "Add the table of residents.",
    "population_count": "Choose the column that says how many residents there are.",
    "protected": "Tick at least one attribute to compare.",
    "by": "Choose the column that says when each decision was made.",
    "each": "Choose the column of places.",
    **dict.fromkeys(CUTS, "Say where the line is drawn."),
}

# The setting's own message has the column's name typed too. Here each column has its own field.
_HOW_TO_CUT = (
    "Type increasing numbers with commas between, such as 25, 45, 65. Or type none, to keep each "
    "value as a group."
)


@dataclass(frozen=True)
class Obstacle:
    """What stands in the way, and the `screen` and `setting` that mend it, if those are known.

    A prompt is only for something that has yet to be chosen.
    """

    message: str
    screen: Screen | None = None
    setting: str = ""
    is_prompt: bool = False

    @property
    def label(self) -> str:
        return field_label(self.setting)


@dataclass(frozen=True)
class Check:
    """What is known of the table. The `counts` are under the settings at the `counted` place."""

    table: TableOverview | None = None
    counts: HeadCounts | None = None
    obstacle: Obstacle | None = None
    questions: tuple[Question, ...] = ()
    counted: Place = None


def check_draft(draft: Draft, place: Place = None) -> Check:
    """Go as far as the shared settings, or one part's, allow. Nothing is searched."""
    check = _read_table(draft, place)
    if check.obstacle or check.questions:
        return check
    first = draft.plan.parts[0]
    if place is None and (first.keywords or first.command != "audit"):
        # The shared settings may never be run as they stand, and so must raise no question.
        return replace(check_draft(draft, 0), table=check.table)
    return _count_people(replace(check, counted=place), draft, place)


def _read_table(draft: Draft, place: Place) -> Check:
    assert draft.table is not None
    table_page = step_screen(draft, "table")
    try:
        table = draft.table.overview(draft.input_settings(place))
    except InputError as error:
        if error.settings == ("sheet",) and not draft.typed("sheet", place):
            return Check(obstacle=_prompt("sheet", draft, place))
        check = refused(Check(unfiltered_overview(draft)), error, draft, place)
        if check.obstacle and not check.obstacle.screen:
            return replace(check, obstacle=replace(check.obstacle, screen=table_page))
        return check
    return Check(table, obstacle=None if table.rows else Obstacle(no_rows().message, table_page))


def _count_people(check: Check, draft: Draft, place: Place) -> Check:
    assert draft.table is not None
    part = Part() if place is None else draft.plan.parts[place]
    prompt = next(_prompts(draft, check, place), None)
    try:
        keywords = draft.plan.keywords_of(part)
        if prompt and prompt.setting != "protected":
            return replace(check, obstacle=prompt)
        if part.command == "audit":
            check = replace(check, counts=draft.table.head_counts(keywords, draft.attached))
        else:
            draft.plan.settings_of(part)
    except InputError as error:
        return refused(check, error, draft, place)
    return replace(check, obstacle=prompt)


def unfiltered_overview(draft: Draft) -> TableOverview | None:
    """The table with all its rows, and with its rules if those can be applied."""
    assert draft.table is not None
    with suppress(InputError):
        settings = draft.input_settings().replaced(where=None)
        with suppress(InputError):
            return draft.table.overview(settings)
        return draft.table.overview(settings.replaced(derive=None, missing=None))
    return None


def refused(check: Check, error: InputError, draft: Draft, place: Place = None) -> Check:
    """The check, with the error's questions or else its obstacle."""
    if isinstance(error, PlanError):
        place = error.part
    if error.questions:
        questions = (_asked_by(question, place) for question in error.questions)
        return replace(check, obstacle=None, questions=tuple(questions))
    message = error.problem if isinstance(error, PlanError) else error.message
    names = [*error.settings, *_settings_naming(message, draft, place)]
    # A setting that was given is likelier to be at fault than one that the message suggests.
    names.sort(key=lambda name: name not in draft.declared(place) or not draft.typed(name, place))
    for name in names:
        if screen := _screen_of(name, draft, place):
            if name == "bins" and screen.place is None and not _are_cuts(draft):
                message = _HOW_TO_CUT
            return replace(check, obstacle=Obstacle(in_page_words(message), screen, name))
    is_of_a_sequel = place is not None and draft.plan.parts[place] != Part()
    screen = part_screen(draft, place) if place is not None and is_of_a_sequel else None
    return replace(check, obstacle=Obstacle(in_page_words(message), screen))


def _are_cuts(draft: Draft) -> bool:
    try:
        draft.declared()["bins"].check(draft.value("bins") or {})
    except InputError:
        return False
    return True


def _asked_by(question: Question, place: Place) -> Question:
    if place is None or isinstance(question, PlanQuestion):
        return question
    return PlanQuestion(question.column, question.text, question.choices, (place,))


def _prompts(draft: Draft, check: Check, place: Place) -> Iterator[Obstacle]:
    if place is None:
        needed = [draft.way, *_needed_by_the_way(draft), *_values_needed(draft, check), "protected"]
    else:
        needed = as_list(sequel_of(draft, place).required or None)
    for name in needed:
        if draft.typed(name, place) in (None, "", []):
            yield _prompt(name, draft, place)


def _prompt(name: str, draft: Draft, place: Place) -> Obstacle:
    return Obstacle(_PROMPTS[name], _screen_of(name, draft, place), name, is_prompt=True)


def _needed_by_the_way(draft: Draft) -> list[str]:
    second = {"score": draft.cut, "flagged_count": "count", "population": "population_count"}
    return as_list(second.get(draft.way))


def _values_needed(draft: Draft, check: Check) -> Iterator[str]:
    """Only a yes and a no explain themselves."""
    for role, values in (("flag", "flagged"), ("label", "positive")):
        column = check.table and check.table.column(draft.value(role) or "")
        if column and column.kind != "yes or no":
            yield values


def _settings_naming(message: str, draft: Draft, place: Place) -> Iterator[str]:
    """The settings that hold a column which the message quotes."""
    for name, setting in draft.declared(place).items():
        if isinstance(setting, ColumnName | ColumnNames | ColumnOrArray):
            columns = as_list(draft.value(name, place))
            if any(f"column {quoted(column)}" in message for column in columns):
                yield name
    if "has no column" in message:
        yield from filter(draft.typed, ("where", "derive", "missing"))


def _screen_of(name: str, draft: Draft, place: Place) -> Screen | None:
    """Where a setting was, or would be, entered."""
    own = None if place is None else part_screen(draft, place)
    if own and place is not None and name in own:
        is_the_parts = name in own.main or name in draft.plan.parts[place].keywords
        if is_the_parts or draft.plan.parts[place].command != "audit":
            return own
    steps = (step_screen(draft, step) for step in STEPS)
    return next((step for step in steps if name in step), own if own and name in own else None)
