"""Do the job that docs/app.md describes in the real app, and photograph two of its screens."""

import io
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from benchmarks.app_visitor import running_app
from fairflag.datasets import load_compas

IMAGES = Path(__file__).parents[1] / "docs" / "images"
SCREEN = {"width": 1200, "height": 800}
SCALE = 1.125  # The pictures are then as wide as the manual's others.
LONGEST_RUN_MS = 300_000


def draw_app_pictures() -> list[Path]:
    from playwright.sync_api import sync_playwright

    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        table = Path(folder) / "compas.csv"
        load_compas().write_csv(table)
        with running_app(table) as (_, address):
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            tab = browser.new_page(viewport=SCREEN, device_scale_factor=SCALE)
            tab.set_default_timeout(LONGEST_RUN_MS)
            tab.goto(address)
            return list(_do_the_lesson(tab))


def _do_the_lesson(tab):
    tab.get_by_role("button", name="Next: the decision").click()
    tab.select_option("#flag", "score_text")
    for value in ("Medium", "High"):
        tab.check(f"[name=flagged][value={value}]")
    tab.get_by_role("button", name="Next: the groups").click()
    for name in ("sex", "age", "race"):
        tab.check(f"[name=protected][value={name}]")
    yield _photograph(tab, "app-groups.png")

    tab.get_by_role("button", name="Run the audit").click()
    tab.frame_locator("iframe").locator("main").wait_for()
    yield _photograph(tab, "app.png")


def _photograph(tab, name: str) -> Path:
    tab.locator("body:not(.busy)").wait_for()
    tab.mouse.move(0, 0)
    tab.evaluate("scrollTo(0, 0)")
    picture = Image.open(io.BytesIO(tab.screenshot())).convert("RGB")
    picture.quantize(method=Image.Quantize.MAXCOVERAGE).save(IMAGES / name, optimize=True)
    return IMAGES / name


if __name__ == "__main__":
    draw_app_pictures()
