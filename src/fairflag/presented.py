"""The ways to read a result. Each loads its part of `report` only when it is called."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

from fairflag.io.output import PathLike, atomic_path

if TYPE_CHECKING:
    from fairflag.report.blocks import Form, Report

Remembered = TypeVar("Remembered")


class Presented:
    """A result that has a report. For an audit, ``descriptors=True`` adds Davidson and Ravi's."""

    def present(self, form: "Form", **shown: bool) -> "Report":
        """What is said of this result in "text", a "notebook", a "page" or a "workbook"."""
        raise NotImplementedError

    def to_html(self, **shown: bool) -> str:
        """The report: one self-contained HTML page that can be printed and filed."""
        from fairflag.report.page import html

        return html(self.present("page", **shown))

    def to_workbook(self, **shown: bool) -> bytes:
        """The report's tables as an Excel workbook. It hides what the page hides."""
        from fairflag.report.workbook import workbook_bytes

        return workbook_bytes(self.present("workbook", **shown))

    def save_report(self, path: PathLike, **shown: bool) -> None:
        """Write `to_html` to a file, whole or not at all."""
        # A file name that is not valid Unicode is spelled out.
        self._write(path, self.to_html(**shown).encode("utf-8", "backslashreplace"))

    def save_workbook(self, path: PathLike, **shown: bool) -> None:
        """Write `to_workbook` to a file, whole or not at all."""
        self._write(path, self.to_workbook(**shown))

    @property
    def input_paths(self) -> tuple[str, ...]:
        """The files that the result was made from, which no report may replace."""
        return tuple(self.reading.paths)  # type: ignore[attr-defined]

    def remembered(self, name: str, work: Callable[[], Remembered]) -> Remembered:
        """Do some `work`, such as choosing what to hide, once for every form of the report."""
        if name not in self._memory:
            self._memory[name] = work()
        return cast(Remembered, self._memory[name])

    @cached_property
    def _memory(self) -> dict[str, Any]:
        return {}

    def _draw_part(self, index: int, ax: Any) -> Any:
        """Draw the first chart in one part of the report's first section."""
        from fairflag.report.plots import draw_part

        return draw_part(self.present("notebook").sections[0], index, ax)

    def _write(self, path: PathLike, content: bytes) -> None:
        with atomic_path(path, self.input_paths) as scratch:
            scratch.write_bytes(content)

    def __str__(self) -> str:
        from fairflag.report.console import render, report_blocks

        return render(report_blocks(self.present("text")))

    def _repr_html_(self) -> str:
        from fairflag.report.page import html

        return html(self.present("notebook"), in_notebook=True)
