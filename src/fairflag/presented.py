"""The ways to read a result. Each loads its part of `report` only when it is called."""

from pkgutil import resolve_name
from typing import Any

from fairflag.io.output import PathLike


class Presented:
    """A result whose `Report` is made by the function of `report` that `_report` names."""

    _report = ""

    def save_report(self, path: PathLike, **shown: bool) -> None:
        """Write the report: one self-contained HTML page that can be printed and filed.

        For an audit, ``descriptors=True`` adds Davidson and Ravi's settings.
        """
        resolve_name("fairflag.report.page:save")(path, self.present("page", **shown))

    def save_workbook(self, path: PathLike, **shown: bool) -> None:
        """Write the report's tables as an Excel workbook. It hides what the page hides."""
        resolve_name("fairflag.report.workbook:save")(path, self.present("workbook", **shown))

    def present(self, form: str, **shown: bool) -> Any:
        """What is said of this result in "text", a "notebook", a "page" or a "workbook"."""
        return resolve_name(f"fairflag.report.{self._report}")(self, form, **shown)

    def __str__(self) -> str:
        console = resolve_name("fairflag.report.console")
        return str(console.render(console.report_blocks(self.present("text"))))

    def _repr_html_(self) -> str:
        return str(resolve_name("fairflag.report.page:html")(self.present("notebook"), True))
