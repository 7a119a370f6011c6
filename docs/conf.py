"""The site that `make docs` builds with Sphinx, from the repository's own Markdown."""

import re
import shutil
from pathlib import Path

from fairflag import __version__

project = "fairflag"
release = __version__
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**"]

extensions = ["myst_parser"]
myst_heading_anchors = 3  # The same anchors as GitHub's, so that one link serves both.
smartquotes = False  # They would turn the two hyphens of an option into a dash.

html_theme = "furo"
html_title = f"fairflag {release}"
html_copy_source = False
html_show_copyright = False


def add_menu(app, name, source):
    """Make the menu from the README's table of pages, so that a page missing there is an error."""
    if name != root_doc:
        return
    manual = source[0].partition("\n## Manual\n")[2]
    for caption, links in re.findall(r"^\| ([^|]+) \| (.*\]\(.*) \|$", manual, re.M):
        pages = "\n".join(re.findall(r"\]\(([^)#]+\.md)\)", links))
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{pages}\n```\n"


def add_front_page(app, error):
    """A server looks for index.html."""
    if error is None:
        shutil.copyfile(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def setup(app):
    app.connect("source-read", add_menu)
    app.connect("build-finished", add_front_page)
