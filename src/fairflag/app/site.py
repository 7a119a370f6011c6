"""The Flask application: its pages, their headers, and what they may call."""

from flask import Flask, Response, render_template
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException

from fairflag import __version__
from fairflag.app import downloads, start_pages, study_pages
from fairflag.app.guard import HEADERS
from fairflag.app.labels import in_page_words
from fairflag.app.opening import MOST_UPLOADED_BYTES, TOO_LARGE, UPLOAD_LIMIT
from fairflag.app.workspaces import Workspaces
from fairflag.report.page import printable_if_text
from fairflag.text import counted, listed

_MOST_FIELD_BYTES = 10_000_000  # Flask's own limits are too low for a table of 2,000 columns.
_MOST_FIELDS = 50_000


def create_site(workspaces: Workspaces) -> Flask:
    """The pages of these studies. Serve it only behind a `Guard`."""
    site = Flask(__name__)
    site.config.update(
        WORKSPACES=workspaces, MAX_FORM_MEMORY_SIZE=_MOST_FIELD_BYTES, MAX_FORM_PARTS=_MOST_FIELDS
    )
    site.jinja_options = {
        "undefined": StrictUndefined,
        "finalize": printable_if_text,
        "trim_blocks": True,
        "lstrip_blocks": True,
    }
    site.jinja_env.globals.update(
        version=__version__,
        upload={"limit": UPLOAD_LIMIT, "most_bytes": MOST_UPLOADED_BYTES, "refusal": TOO_LARGE},
    )
    site.jinja_env.filters.update(
        counted=counted,
        listed=listed,
        in_page_words=in_page_words,
        commas="{:,}".format,
        quotation="“{}”".format,
    )
    for module in (start_pages, study_pages, downloads):
        site.register_blueprint(module.pages)
    site.after_request(_with_headers)
    site.register_error_handler(HTTPException, _failure_page)
    return site


def _with_headers(response: Response) -> Response:
    for name, value in HEADERS.items():
        if name not in response.headers or name == "Cache-Control":
            response.headers[name] = value
    return response


def _failure_page(error: HTTPException) -> tuple[str, int]:
    return render_template("failure.html", status=error.code), error.code or 500
