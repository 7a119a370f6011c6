"""What keeps the manual true: it runs the lessons, draws their pictures and writes the reference.

`python -m manual` brings every page up to date, and tests/test_docs.py fails until that is done.
"""

from pathlib import Path

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
