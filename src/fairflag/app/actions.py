"""What each button does, once its page has been saved, and which page comes next."""

import hashlib
from dataclasses import replace
from typing import NamedTuple

from fairflag.app import tidying
from fairflag.app.checking import Check, Obstacle, check_draft, refused
from fairflag.app.labels import in_page_words
from fairflag.app.screens import STEPS, Screen, part_screen
from fairflag.app.sequels import SEQUELS, with_sequel
from fairflag.app.workspaces import Workspace
from fairflag.errors import InputError, Question

QUICK_RUN_SECONDS = 0.4  # A run that ends within this shows no progress bar.
_REPORT = Screen("report")


class Destination(NamedTuple):
    """The next `screen`, which may come `after` a "run" was started or after a "refusal"."""

    screen: Screen
    after: str = ""


def act(workspace: Workspace, screen: Screen, order: str) -> Destination:
    """Do what a button's value says, such as ``go:groups``. Saving alone has no `order`."""
    verb, _, subject = order.partition(":")
    number = int(subject) if subject.isdecimal() else -1
    draft = replace(workspace.draft, refusals={})
    if order and screen.name == "table":  # A filter that was filled in but not added is meant.
        draft = tidying.with_filter(draft)
    workspace.revise(draft)
    places = range(len(draft.plan.parts))

    match verb:
        case "go" if subject in STEPS:
            return Destination(Screen(subject))
        case "next" if subject in STEPS:
            return _next(workspace, screen, Screen(subject))
        case "run":
            return _run(workspace, screen)
        case "cancel":
            workspace.cancel_run()
        case "answer":
            return _answer(workspace, screen, subject)
        case "take-back" if number in range(len(draft.answers)):
            workspace.revise(draft.without_answer(draft.answers[number]))
        case "remove-filter" if number >= 0:
            workspace.revise(tidying.without_filter(draft, number))
        case "join":
            try:
                workspace.revise(tidying.with_joined_columns(draft))
            except InputError as error:
                return refuse(workspace, screen, "join", error)
        case "add-part" if subject in SEQUELS:
            workspace.revise(with_sequel(draft, subject, workspace.unused_part_key()))
            return Destination(part_screen(workspace.draft, len(workspace.draft.plan.parts) - 1))
        case "edit-part" if number in places:
            return Destination(part_screen(draft, number))
        case "remove-part" if number in places and _can_spare(workspace, number):
            workspace.revise(draft.without_part(number))
            return Destination(_REPORT)
    return Destination(screen)


def refuse(workspace: Workspace, screen: Screen, field: str, error: InputError) -> Destination:
    """Show an error that is not of a setting beside its field, until the next change."""
    workspace.revise(replace(workspace.draft, refusals={field: in_page_words(error.message)}))
    return Destination(screen, "refusal")


def shown_check(workspace: Workspace, screen: Screen) -> Check:
    """What can be seen without a run, and then why the last run failed if nothing has changed."""
    draft = workspace.draft
    is_running = workspace.run and workspace.run.is_running
    if screen.name == "report" and (is_running or workspace.current_report):
        return Check()
    check = check_draft(draft, screen.place)
    error = workspace.current_error
    if error and not check.questions and (not check.obstacle or screen.name == "report"):
        return refused(check, error, draft)
    return check


def question_key(question: Question) -> str:
    """Ties a button to its question, which may have moved or gone by the time it is pressed."""
    return hashlib.sha256(ascii(question.text).encode()).hexdigest()[:12]


def _next(workspace: Workspace, screen: Screen, following: Screen) -> Destination:
    check = check_draft(workspace.draft)
    is_unread = screen.name == "table" and (check.table is None)
    if is_unread or _is_on(check.obstacle, screen):
        return Destination(screen, "refusal")
    return Destination(following)


def _is_on(obstacle: Obstacle | None, screen: Screen) -> bool:
    return bool(obstacle and obstacle.screen and obstacle.screen.name == screen.name)


def _run(workspace: Workspace, screen: Screen) -> Destination:
    draft = workspace.draft
    check = check_draft(draft, screen.place)
    if check.obstacle or check.questions:
        return Destination((check.obstacle and check.obstacle.screen) or screen, "refusal")
    if screen.place == len(draft.plan.parts) - 1:
        workspace.revise(replace(draft, is_adding=False))
    if not workspace.current_report:
        workspace.start_run().wait(QUICK_RUN_SECONDS)
    return Destination(_REPORT, "run")


def _answer(workspace: Workspace, screen: Screen, subject: str) -> Destination:
    for question in shown_check(workspace, screen).questions:
        for place, choice in enumerate(question.choices):
            if subject == f"{question_key(question)}:{place}":
                workspace.revise(workspace.draft.answered(question, choice))
    # On the report's page a question has interrupted a run, which now goes on.
    return _run(workspace, screen) if screen.name == "report" else Destination(screen)


def _can_spare(workspace: Workspace, place: int) -> bool:
    """A study keeps at least one part."""
    settled = len(workspace.draft.settled_plan.parts)
    return settled > 1 or place >= settled
