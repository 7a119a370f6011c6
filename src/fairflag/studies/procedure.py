"""`study`, from a plan to the result of each of its parts."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from fairflag.cells import Cells
from fairflag.errors import InputError, mention
from fairflag.io.input_files import as_input_files
from fairflag.io.paths import starting_in
from fairflag.presented import Presented
from fairflag.progress import advance
from fairflag.settings.declaring import Settings
from fairflag.settings.kinds import FileOrObject, FilePath
from fairflag.settings.plans import Part, Plan, PlanError, PlanQuestion, read_plan
from fairflag.studies.result import PartResult, Study
from fairflag.studies.steps import steps_of
from fairflag.text import quoted

Attached = Mapping[str, Any] | None


class ReadPart(NamedTuple):
    """What a part's command has `read` of the table, with these `settings`."""

    settings: Settings
    read: Any


def study(
    plan: str | os.PathLike[str] | Plan,
    data: Any = None,
    *,
    attached: Attached = None,
    earlier: Study | None = None,
) -> Study:
    """Run every part of a plan on one table, for one report.

    Parameters
    ----------
    plan
        The path of a TOML file, or a `fairflag.studies.Plan`.
    data
        A path or any data frame, in place of the plan's own `data`.
    attached
        What stands for each other file that the plan names, such as its `population`. When this
        is given, even empty, no path in the plan is opened.
    earlier
        A study of the same `data` object. Parts whose settings are unchanged keep its results.

    Raises
    ------
    InputError
        If the plan cannot be run. The questions of all its parts are raised together.

    Examples
    --------
    >>> from fairflag.studies import Part, Plan
    >>> counts = {"sex": ["F", "M"], "people": [900, 900], "held": [90, 40], "fined": [20, 21]}
    >>> parts = [Part(title=name, keywords={"flagged_count": name}) for name in ("held", "fined")]
    >>> plan = Plan(keywords={"protected": "sex", "count": "people"}, parts=tuple(parts))
    >>> [(part.title, part.result.verdict) for part in study(plan, counts).parts]
    [('held', 'disparity'), ('fined', 'inconclusive')]
    """
    plan = plan if isinstance(plan, Plan) else read_plan(plan)
    plan.check()
    parts = plan.parts_to_run
    opened = _open(plan, data, attached)
    results = _unchanged_results(plan, earlier) if earlier and earlier.data is opened else {}
    with starting_in(plan.folder):
        to_run = [index for index in range(len(parts)) if index not in results]
        for index, part in _read_parts(plan, to_run, opened, attached).items():
            advance(f"Part {index + 1} of {len(parts)}", index, len(parts))
            with plan.blaming(index):
                results[index] = steps_of(parts[index].command).work(part.read, part.settings)
    finished = (PartResult(part, results[index]) for index, part in enumerate(parts))
    return Study(plan, tuple(finished), opened)


def check_plan(plan: Plan, data: Any = None, *, attached: Attached = None) -> None:
    """Read the table as every part would, and raise what `study` would before its work."""
    plan.check()
    opened = _open(plan, data, attached)
    with starting_in(plan.folder):
        _read_parts(plan, list(range(len(plan.parts_to_run))), opened, attached)


def _open(plan: Plan, data: Any, attached: Attached) -> Any:
    """The table that all parts share."""
    with plan.blaming(None):
        if isinstance(data, Cells):
            raise InputError("A study needs the table itself, and not its cells.")
        if data is None and (attached is not None or not plan.data):
            raise InputError(f"Name the table to study, as in {mention('data', 'alerts.csv')}.")
    with starting_in(plan.folder if data is None else None):
        files = as_input_files(plan.data if data is None else data)
    # Files that the caller holds open may be held for long, so their rows are not kept.
    if files and files is not data and len(plan.parts) > 1:
        files.parse_once()
    return files or data


def _read_parts(
    plan: Plan, indices: list[int], data: Any, attached: Attached
) -> dict[int, ReadPart]:
    """Read the table for some parts, and raise the questions of all of them at once."""
    read = {}
    questions: dict[str, PlanQuestion] = {}
    for done, index in enumerate(indices):
        advance("Reading the table", done, len(indices))
        part = plan.parts_to_run[index]
        try:
            with plan.blaming(index):
                settings = _with_attached(plan.settings_of(part), attached)
                read[index] = ReadPart(settings, steps_of(part.command).read(data, settings))
        except PlanError as error:
            if not error.questions:
                raise
            for new in error.questions:
                known = questions.get(new.text) or PlanQuestion(new.column, new.text, new.choices)
                questions[new.text] = replace(known, parts=(*known.parts, index))
    if questions:
        raise plan.asking(list(questions.values()))
    return read


def _with_attached(settings: Settings, attached: Attached) -> Settings:
    """The settings, with each name of a file replaced by what stands for it."""
    if attached is None:
        return settings
    files = {}
    for name, value in settings.given().items():
        setting = settings.declared[name]
        if isinstance(setting, FilePath) and isinstance(value, str):
            if not isinstance(setting, FileOrObject) or value not in attached:
                raise InputError(
                    f"{mention(name)} names the file {quoted(value)}, which was not given with it."
                )
            files[name] = attached[value]
    return settings.replaced(**files)


def _unchanged_results(plan: Plan, earlier: Study) -> dict[int, Presented]:
    """The earlier results that still hold, by their places in the new plan."""

    def fingerprint(own_plan: Plan, part: Part) -> str | None:
        settings = own_plan.settings_of(part)
        # A second file may have changed under its name.
        if any(isinstance(settings.declared[name], FilePath) for name in settings.given()):
            return None
        return repr((part.command, settings.recorded()))

    known = {fingerprint(earlier.plan, each.part): each.result for each in earlier.parts}
    known.pop(None, None)
    wanted = enumerate(fingerprint(plan, part) for part in plan.parts_to_run)
    return {index: known[key] for index, key in wanted if key in known}
