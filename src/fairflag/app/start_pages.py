"""The pages on which a study begins, gets its files, and is closed."""

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from fairflag.app.addresses import address_of, go_to, open_workspaces, workspace_at
from fairflag.app.labels import in_page_words
from fairflag.app.opening import attachment_names, open_demo, open_uploads
from fairflag.app.screens import Screen
from fairflag.app.workspaces import Workspace
from fairflag.errors import InputError

UNUSABLE = 422

pages = Blueprint("start", __name__)


@pages.route("/", methods=["GET", "POST"])
def home() -> ResponseReturnValue:
    workspaces = open_workspaces()
    if request.method == "GET":
        first = workspaces.first
        workspaces.first = None
        return _enter(first) if first else _home_page()
    try:
        return _enter(workspaces.add(open_uploads(request.files.getlist("files"))))
    except InputError as error:
        return _home_page(in_page_words(error.message)), UNUSABLE


@pages.post("/demo")
def try_demo() -> ResponseReturnValue:
    return _enter(open_workspaces().add(open_demo()))


@pages.route("/study/<key>/files", methods=["GET", "POST"])
def files(key: str) -> ResponseReturnValue:
    workspace = workspace_at(key, needs_table=False)
    if request.method == "GET":
        return _files_page(workspace)
    try:
        workspace.revise(open_uploads(request.files.getlist("files"), workspace.draft))
    except InputError as error:
        return _files_page(workspace, in_page_words(error.message)), UNUSABLE
    return _enter(workspace)


@pages.post("/study/<key>/close")
def close(key: str) -> ResponseReturnValue:
    open_workspaces().close(workspace_at(key, needs_table=False))
    return go_to(url_for(".home"))


def _enter(workspace: Workspace) -> ResponseReturnValue:
    """A saved plan is ready to run. A new study begins with its table."""
    draft = workspace.draft
    if draft.table is None or _awaited_attachments(workspace):
        return go_to(url_for(".files", key=workspace.key))
    return go_to(address_of(workspace, Screen("report" if draft.is_saved else "table")))


def _awaited_attachments(workspace: Workspace) -> list[str]:
    draft = workspace.draft
    return [name for name in attachment_names(draft.plan) if name not in draft.attached]


def _home_page(error: str = "") -> str:
    return render_template("home.html", workspaces=list(open_workspaces()), error=error)


def _files_page(workspace: Workspace, error: str = "") -> str:
    draft = workspace.draft
    awaited = [*(() if draft.table else draft.plan.data), *_awaited_attachments(workspace)]
    return render_template("files.html", workspace=workspace, awaited=awaited, error=error)
