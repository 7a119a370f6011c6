"""Draw the pictures that a lesson shows, from the files that it wrote.

`images/NAME.png` is the lesson's own `NAME.png`, or else the first screen of its `NAME.html`.
`images/NAME.ID.png` is the element of `NAME.html` that has that id.
"""

import re
import shutil
from pathlib import Path

from PIL import Image

SCREEN = {"width": 900, "height": 820}


def draw_pictures(page: Path, folder: Path) -> list[Path]:
    """Replace each of the page's pictures that can be made from a file in `folder`."""
    drawn = []
    for link in re.findall(r"!\[[^\]]*\]\(([^)]+\.png)\)", page.read_text(encoding="utf-8")):
        picture = page.parent / link
        name, _, element = picture.stem.partition(".")
        if (folder / picture.name).exists():
            shutil.copyfile(folder / picture.name, picture)
        elif (folder / f"{name}.html").exists():
            photograph((folder / f"{name}.html").as_uri(), picture, element)
        else:
            continue
        _shrink(picture)
        drawn.append(picture)
    return drawn


def photograph(address: str, picture: Path, element: str = "") -> None:
    """Save what Chromium shows at an address: the first screen, or the element with that id."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport=SCREEN, device_scale_factor=1.5)
        tab.goto(address)
        subject = tab.locator(f"#{element}") if element else tab
        subject.screenshot(path=picture)


def _shrink(picture: Path) -> None:
    """A page or a chart has few colours, and with a palette its file is a third of the size."""
    with Image.open(picture) as image:
        with_palette = image.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)
    with_palette.save(picture, optimize=True)
