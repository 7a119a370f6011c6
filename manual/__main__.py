"""Bring the manual up to date: `python -m manual [--pictures] [--reference] [PAGE...]`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import click

from manual import PAGES
from manual.app_pictures import draw_app_pictures
from manual.lessons import is_lesson, refreshed
from manual.pictures import draw_pictures
from manual.reference import REFERENCE_PAGES, generated


@click.command()
@click.argument("pages", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--pictures", is_flag=True, help="Also redraw the pictures. That needs Chromium.")
@click.option("--reference", is_flag=True, help="Write the reference, and run no other lesson.")
def refresh(pages: tuple[Path, ...], pictures: bool, reference: bool) -> None:
    """Write the reference, and put into each lesson what its examples print today.

    Read the changes before you keep them. With PAGES, only those lessons are run.
    """
    for page in REFERENCE_PAGES if reference or not pages else []:
        _write(page, generated(page))
    for page in filter(is_lesson, pages if reference or pages else PAGES):
        with TemporaryDirectory() as folder:
            _write(page, refreshed(page, Path(folder)))
            for picture in draw_pictures(page, Path(folder)) if pictures else []:
                click.echo(f"Drew {picture}")
    for picture in draw_app_pictures() if pictures and not pages else []:
        click.echo(f"Drew {picture}")


def _write(page: Path, text: str) -> None:
    if not page.exists() or page.read_text(encoding="utf-8") != text:
        page.write_text(text, encoding="utf-8", newline="\n")
        click.echo(f"Updated {page}")


if __name__ == "__main__":
    refresh()
