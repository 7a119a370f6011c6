"""From an address to its study, and from a study's screen to its address."""

from flask import abort, current_app, redirect, url_for
from werkzeug.wrappers import Response

from fairflag.app.screens import Screen
from fairflag.app.workspaces import Workspace, Workspaces

SEE_OTHER = 303  # The browser then asks for the page afresh, so a reload sends nothing twice.


def open_workspaces() -> Workspaces:
    workspaces: Workspaces = current_app.config["WORKSPACES"]
    return workspaces


def workspace_at(key: str, needs_table: bool = True) -> Workspace:
    """The study with this key. One that still waits for its files leads to the page for those."""
    workspace = open_workspaces().get(key) or abort(404)
    if needs_table and workspace.draft.table is None:
        abort(go_to(url_for("start.files", key=key)))
    return workspace


def address_of(workspace: Workspace, screen: Screen, **query: str) -> str:
    if screen.place is not None:
        return url_for("study.part", key=workspace.key, number=screen.place + 1, **query)  # type: ignore[arg-type]
    return url_for("study.step", key=workspace.key, name=screen.name, **query)  # type: ignore[arg-type]


def go_to(address: str) -> Response:
    return redirect(address, SEE_OTHER)
