"""The pages of one study. Each is one form, which is saved whole and then shown again."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from fairflag.app import tidying
from fairflag.app.actions import Destination, act, question_key, refuse, shown_check
from fairflag.app.addresses import address_of, go_to, open_workspaces, workspace_at
from fairflag.app.checking import unfiltered_overview
from fairflag.app.drafts import Draft
from fairflag.app.editing import PERIOD_UNITS, edited
from fairflag.app.fields import SettingsForm
from fairflag.app.labels import count_words, field_label
from fairflag.app.opening import with_uploaded_residents
from fairflag.app.screens import STEPS, Screen, exceptions_to, part_screen, step_screen
from fairflag.app.sequels import name_of, sequel_of, sequels_for
from fairflag.app.workspaces import Workspace
from fairflag.errors import InputError
from fairflag.settings.plan_keys import CUTS
from fairflag.settings.roles import parse_by
from fairflag.tabulation.selection import SIGNS_IN_WORDS

LONGEST_POLL_SECONDS = 0.3  # A page that asks how a run is going hears of its end at once.

pages = Blueprint("study", __name__, url_prefix="/study/<key>")


@pages.route(f"/<any({', '.join(STEPS)}):name>", methods=["GET", "POST"])
def step(key: str, name: str) -> ResponseReturnValue:
    if request.method == "POST":
        return _save(key, lambda draft: step_screen(draft, name))
    workspace = workspace_at(key)
    return _show(workspace, step_screen(workspace.draft, name))


@pages.route("/part/<int(min=1):number>", methods=["GET", "POST"])
def part(key: str, number: int) -> ResponseReturnValue:
    def screen_in(draft: Draft) -> Screen:
        is_there = number <= len(draft.plan.parts)
        return part_screen(draft, number - 1) if is_there else Screen("report")

    if request.method == "POST":
        return _save(key, screen_in)
    workspace = workspace_at(key)
    screen = screen_in(workspace.draft)
    if screen.place is None:
        return go_to(address_of(workspace, screen))
    return _show(workspace, screen)


@pages.route("/column", methods=["GET", "POST"])
def column(key: str) -> ResponseReturnValue:
    workspace = _as_the_page_saw_it(key) if request.method == "POST" else workspace_at(key)
    name = request.args.get("name", "")
    screen = Screen("column")
    page = tidying.ColumnPage.of(workspace.draft, name)
    if page is None:
        return go_to(address_of(workspace, Screen("table")))
    if request.method == "GET":
        return _show(workspace, screen, page=page)

    draft = page.edited(workspace.draft, request.form)
    order = request.form.get("do", "")
    if order == "remove-rules":
        draft = page.without_rules(draft)
    workspace.revise(draft)
    destination = act(workspace, screen, order)
    if destination.screen == screen:
        return go_to(url_for(".column", key=workspace.key, name=name))
    return _follow(workspace, destination)


@pages.get("/progress")
def progress(key: str) -> ResponseReturnValue:
    run = workspace_at(key).run
    if run is None:
        return {"is_running": False}
    run.wait(LONGEST_POLL_SECONDS)
    task, share = run.progress
    return {"is_running": run.is_running, "task": task, "share": share}


def _as_the_page_saw_it(key: str) -> Workspace:
    workspace = workspace_at(key)
    revision = request.form.get("revision", workspace.revision, type=int)
    return open_workspaces().as_seen(workspace, revision)


def _save(key: str, screen_in: Callable[[Draft], Screen]) -> ResponseReturnValue:
    workspace = _as_the_page_saw_it(key)
    draft = edited(workspace.draft, screen_in(workspace.draft), request.form)
    workspace.revise(draft)
    screen = screen_in(draft)
    try:
        if residents := request.files.get("residents"):
            workspace.revise(with_uploaded_residents(draft, residents))
    except InputError as error:
        return _follow(workspace, refuse(workspace, screen, "residents", error))
    return _follow(workspace, act(workspace, screen, request.form.get("do", "")))


def _follow(workspace: Workspace, destination: Destination) -> ResponseReturnValue:
    query = {"after": destination.after} if destination.after else {}
    return go_to(address_of(workspace, destination.screen, **query))


def _show(workspace: Workspace, screen: Screen, **more: Any) -> ResponseReturnValue:
    draft = workspace.draft
    after = request.args.get("after", "")
    check = shown_check(workspace, screen)
    obstacle = check.obstacle
    if after == "run" and screen.name == "report" and obstacle and obstacle.screen:
        return go_to(address_of(workspace, obstacle.screen, after="refusal"))
    # Something that has yet to be chosen is no mistake, until the user tries to go on without it.
    if obstacle and obstacle.is_prompt and after == "refusal":
        obstacle = replace(obstacle, is_prompt=False)
    return render_template(
        f"{screen.name}.html",
        workspace=workspace,
        draft=draft,
        screen=screen,
        check=check,
        obstacle=obstacle,
        form=SettingsForm(draft, check, screen.place),
        was_refused=after == "refusal",
        address_of=partial(address_of, workspace),
        **more,
    )


@pages.context_processor
def _what_templates_call() -> dict[str, Any]:
    return {
        "STEPS": STEPS,
        "CUTS": CUTS,
        "SIGNS": SIGNS_IN_WORDS,
        "PERIOD_UNITS": PERIOD_UNITS,
        "EMPTY": tidying.EMPTY,
        "count_words": count_words,
        "exceptions_to": exceptions_to,
        "name_of": name_of,
        "filters_in_words": tidying.filters_in_words,
        "field_label": field_label,
        "parse_by": parse_by,
        "question_key": question_key,
        "sequel_of": sequel_of,
        "sequels_for": sequels_for,
        "unfiltered_overview": unfiltered_overview,
    }
