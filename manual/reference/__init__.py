"""Write docs/reference from the settings' declarations, the commands and the docstrings."""

from pathlib import Path

from manual import DOCS
from manual.reference.commands import commands_page
from manual.reference.estimators import estimators_page
from manual.reference.functions import functions_page
from manual.reference.results import results_page
from manual.reference.settings import settings_page

NOTICE = "<!-- `python -m manual` writes this page from the source. Make your changes there. -->"
WRITERS = {
    "commands": commands_page,
    "settings": settings_page,
    "functions": functions_page,
    "results": results_page,
    "estimators": estimators_page,
}
REFERENCE_PAGES = [DOCS / "reference" / f"{name}.md" for name in WRITERS]


def generated(page: Path) -> str:
    """What one of the `REFERENCE_PAGES` should say."""
    paragraphs = filter(None, WRITERS[page.stem]())
    return "\n\n".join([NOTICE, *paragraphs]) + "\n"
