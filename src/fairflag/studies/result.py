"""What a study gives."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from fairflag import __version__
from fairflag.arguments import check_choice
from fairflag.cells import SCHEMA_VERSION
from fairflag.errors import InputError, mention
from fairflag.io.input_files import InputFiles
from fairflag.io.paths import expanded, starting_in
from fairflag.presented import Presented
from fairflag.settings.commands import COMMANDS
from fairflag.settings.kinds import FilePath, as_list
from fairflag.settings.outputs import GATES
from fairflag.settings.plans import Part, Plan

if TYPE_CHECKING:
    from fairflag.report.blocks import Form, Report


@dataclass(frozen=True)
class PartResult:
    """One `part` of the plan, and the `result` that its command's own function would give."""

    part: Part
    result: Any

    @property
    def command(self) -> str:
        return self.part.command

    @property
    def title(self) -> str:
        return self.part.title


@dataclass(frozen=True, repr=False)
class Study(Presented):
    """The results of a plan's `parts`. Its report hides small groups across all of them.

    Attributes
    ----------
    plan
        The plan that was run.
    parts
        Each part's `title`, `command` and `result`, in the plan's order.
    """

    plan: Plan
    parts: tuple[PartResult, ...]
    data: Any = field(compare=False)

    def fails(self, gate: str | None = None) -> bool:
        """Whether any part fails this word of `fail_on`, or with no word, the plan's own."""
        if gate is not None:
            check_gates(self.plan, [gate])
        for index, each in enumerate(self.parts):
            asked = [gate] if gate else as_list(self.plan.output_of(each.part, "fail_on"))
            if "disparity" in asked and _shows_a_disparity(each):
                return True
            # The rest can be known where an alarm cannot, so the alarm is asked about last.
            gates = [word for word in COMMANDS[each.command].gates if word in asked]
            with self.plan.blaming(index):
                if any(each.result.fails(word) for word in gates):
                    return True
        return False

    def to_dict(self) -> dict[str, Any]:
        """The study as strict JSON values. Each part's `result` is its own command's JSON."""
        plan = self.plan
        return {
            "schema_version": SCHEMA_VERSION,
            "version": __version__,
            "title": plan.title,
            "author": plan.author,
            "date": plan.date,
            "comment": plan.comment,
            "parts": [self._document_of(each) for each in self.parts],
        }

    def present(self, form: "Form", **shown: bool) -> "Report":
        from fairflag.report.study.report import study_report

        return study_report(self, form)

    def shown_in(self, part: Part) -> dict[str, bool]:
        """What the plan asks a part's report to add."""
        is_asked = part.command == "audit" and self.plan.output_of(part, "descriptors")
        return {"descriptors": True} if is_asked else {}

    @property
    def input_paths(self) -> tuple[str, ...]:
        paths = self.data.locations if isinstance(self.data, InputFiles) else []
        with starting_in(self.plan.folder):
            paths += (str(expanded(path)) for path in self._other_files())
        return (*paths, self.plan.path) if self.plan.folder else tuple(paths)

    def _other_files(self) -> Iterator[str]:
        for each in self.parts:
            settings = self.plan.settings_of(each.part)
            for name, value in settings.given().items():
                if isinstance(settings.declared[name], FilePath) and isinstance(value, str):
                    yield value

    def _document_of(self, each: PartResult) -> dict[str, Any]:
        result = each.result.to_dict(**self.shown_in(each.part))
        if each.command == "compare":  # A time would make every run's bytes differ.
            result["methods"] = [method | {"seconds": None} for method in result["methods"]]
        part = each.part
        about = {"title": part.title, "command": part.command, "comment": part.comment}
        return about | {"tries": part.tries, "result": result}

    def __repr__(self) -> str:
        return f"<Study: {', '.join(each.title or each.command for each in self.parts)}>"


def _shows_a_disparity(each: PartResult) -> bool:
    """A job must not pass while the study's first page says "Disparity found"."""
    from fairflag.report.study.summary import verdict_of

    return verdict_of(each.result.present("text")) == "disparity"


def check_gates(plan: Plan, gates: Iterable[str]) -> None:
    """Refuse a word of `fail_on` that no part could fail, since a job would then always pass."""
    for gate in gates:
        check_choice(mention("fail_on"), gate, GATES)
        if not any(gate in COMMANDS[part.command].gates for part in plan.parts_to_run):
            raise InputError(f"No part of the plan can fail on {gate!r}. Name another result.")
