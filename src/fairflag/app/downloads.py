"""A study's report, workbook and plan, as files."""

import io
from pathlib import PurePosixPath

from flask import Blueprint, Response, abort, send_file
from flask.typing import ResponseReturnValue

from fairflag.app.addresses import address_of, go_to, workspace_at
from fairflag.app.guard import REPORT_POLICY
from fairflag.app.screens import Screen
from fairflag.app.workspaces import Workspace

_WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

pages = Blueprint("download", __name__, url_prefix="/study/<key>")


@pages.get("/shown.html")
def framed_report(key: str) -> ResponseReturnValue:
    """The last report, for the frame in which it is read."""
    finished = workspace_at(key).finished or abort(404)
    return Response(finished.page, headers={"Content-Security-Policy": REPORT_POLICY})


@pages.get("/<any(report, workbook):kind>-file")
def result(key: str, kind: str) -> ResponseReturnValue:
    """Only a report that the present plan gives can be saved, so the two always agree."""
    workspace = workspace_at(key)
    finished = workspace.current_report
    if finished is None:
        return go_to(address_of(workspace, Screen("report")))
    if kind == "report":
        return _file(workspace, finished.page, "report.html", "text/html")
    return _file(workspace, finished.study.to_workbook(), "tables.xlsx", _WORKBOOK)


@pages.get("/plan-file")
def plan(key: str) -> ResponseReturnValue:
    workspace = workspace_at(key)
    finished = workspace.current_report
    text = (finished.plan if finished else workspace.plan).to_toml()
    content = text.encode("utf-8", "backslashreplace")
    return _file(workspace, content, "plan.toml", "application/toml")


def _file(workspace: Workspace, content: bytes, ending: str, kind: str) -> Response:
    stem = PurePosixPath(workspace.draft.plan.data[0]).stem
    name = " ".join(f"{stem}-{ending}".encode("utf-8", "replace").decode().split())
    return send_file(io.BytesIO(content), kind, as_attachment=True, download_name=name)
