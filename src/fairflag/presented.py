"""The ways to read a result. Each loads its part of `report` only when it is called."""

from pkgutil import resolve_name
from typing import Any

from fairflag.io.output import PathLike


class Presented:
    """A result with a `reading`. Its wording is in the package of `report` that `_report` names."""

    _report = ""

    def save_report(self: Any, path: PathLike) -> None:
        """Write the report: one self-contained HTML page that can be printed and filed."""
        html = self.present("page", "page")
        resolve_name("fairflag.report.page:save")(path, html, self.reading.paths)

    def present(self, module: str, form: str, **options: Any) -> Any:
        """Call a function of `report` on this result: ``audit_page`` in ``audit.page``, say."""
        name = f"fairflag.report.{self._report}.{module}:{self._report}_{form}"
        return resolve_name(name)(self, **options)

    def __str__(self) -> str:
        return str(resolve_name("fairflag.report.console:render")(self.present("text", "blocks")))

    def _repr_html_(self) -> str:
        return str(self.present("page", "fragment"))
