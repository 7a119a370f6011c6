"""Begin a draft from uploads, from the command line's files, or from the demo's claims.

Only `open_paths` reads from disk. A name in a page or a plan is a label for a file that was given.
"""

import io
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from werkzeug.datastructures import FileStorage

from fairflag.app.drafts import Draft
from fairflag.app.tables import OpenTable
from fairflag.errors import InputError
from fairflag.io.input_files import InputFiles
from fairflag.io.paths import STANDARD_INPUT, expanded, starting_in
from fairflag.settings.commands import COMMANDS
from fairflag.settings.files import read_text
from fairflag.settings.inputs import InputSettings
from fairflag.settings.kinds import FilePath
from fairflag.settings.plans import Part, Plan, parse_plan
from fairflag.text import quoted

MOST_UPLOADED_BYTES = 500_000_000  # An upload is copied three times on its way in.
UPLOAD_LIMIT = f"{MOST_UPLOADED_BYTES // 1_000_000} MB"
TOO_LARGE = (
    f"An upload may have up to {UPLOAD_LIMIT}. To read a larger file where it lies, start the "
    "app with its name: fairflag app FILE"
)
MOST_PLAN_BYTES = 1_000_000  # Thousands of lines.
PLAN_ENDING = ".toml"
DEMO_FILE = "claims.csv"


def open_uploads(uploads: Sequence[FileStorage], draft: Draft | None = None) -> Draft:
    """A table's files, a saved plan, or both. Given a `draft`, they replace those that it has."""
    uploads = [upload for upload in uploads if upload.filename]
    if not uploads:
        raise InputError("Choose a file first.")
    plans = [upload for upload in uploads if _is_plan(str(upload.filename))]
    _refuse_several(plans)
    draft = draft or _draft_of(Plan())
    if plans:
        saved = _draft_of(_uploaded_plan(plans[0]), is_saved=True)
        draft = _with_table(saved, draft.table)

    table_files = []
    for upload in uploads:
        if _is_attachment(str(upload.filename), draft.plan):
            draft = _with_attachment(draft, InputFiles(upload))
        elif upload not in plans:
            table_files.append(upload)
    return _with_table(draft, OpenTable(InputFiles(table_files))) if table_files else draft


def open_paths(paths: Sequence[str]) -> Draft:
    """As `open_uploads`, but the table's files are read where they lie."""
    plans = [path for path in paths if _is_plan(path)]
    _refuse_several(plans)
    plan = parse_plan(read_text(plans[0]), plans[0]) if plans else Plan()
    draft = _draft_of(plan, is_saved=bool(plans))
    table_paths = []
    for path in paths:
        if _is_attachment(path, draft.plan):
            with expanded(path).open("rb") as file:
                draft = _with_attachment(draft, InputFiles(file, name=_bare_name(path)))
        elif path not in plans:
            table_paths.append(path)
    return _with_table(draft, _table_at(table_paths)) if table_paths else draft


def with_uploaded_residents(draft: Draft, upload: FileStorage) -> Draft:
    files = InputFiles(upload)
    return _with_attachment(draft.with_settings({"population": files.paths[0]}), files)


def open_demo() -> Draft:
    """Simulated claims, with the choices made that a first audit needs."""
    from fairflag.datasets import CLAIM_ATTRIBUTES, flagged_claims

    file = io.BytesIO()
    flagged_claims().write_csv(file)
    keywords = {"flag": "alert", "protected": list(CLAIM_ATTRIBUTES), "label": "fraud"}
    plan = Plan(title="A fraud detector, on simulated benefit claims", keywords=keywords)
    return _with_table(_draft_of(plan), OpenTable(InputFiles(file, name=DEMO_FILE)))


def _draft_of(plan: Plan, is_saved: bool = False) -> Draft:
    _refuse_other_files(plan)
    parts = plan.parts or (Part(),)
    plan = replace(plan, parts=parts, path="")
    return Draft(plan, part_keys=tuple(range(len(parts))), is_saved=is_saved)


def _with_table(draft: Draft, table: OpenTable | None) -> Draft:
    if table is None:
        return draft
    try:
        table.sheet_names(InputSettings())  # Opens every file.
    except InputError as error:
        if not (error.settings or error.questions):  # Otherwise the first page can mend it.
            raise
    return replace(draft, table=table, plan=replace(draft.plan, data=table.files.paths))


def _table_at(paths: Sequence[str]) -> OpenTable:
    """Files go by their names within their folder, so that a plan saved there finds them."""
    if STANDARD_INPUT in paths:
        return OpenTable(InputFiles(paths))
    whole = [Path(os.path.abspath(expanded(path))) for path in paths]  # noqa: PTH100 - Drops "..".
    try:
        folder = Path(os.path.commonpath([path.parent for path in whole]))
    except ValueError:  # They are on different drives.
        return OpenTable(InputFiles(whole))
    with starting_in(folder):
        return OpenTable(InputFiles([path.relative_to(folder).as_posix() for path in whole]))


def _uploaded_plan(upload: FileStorage) -> Plan:
    name = _bare_name(str(upload.filename))
    content = upload.stream.read(MOST_PLAN_BYTES + 1)
    if len(content) > MOST_PLAN_BYTES:
        raise InputError(f"{quoted(name)} is too long to be a plan.")
    try:
        return parse_plan(content.decode("utf-8-sig"), name)
    except UnicodeDecodeError:
        raise InputError(f"{quoted(name)} is not text in UTF-8, as a plan must be.") from None


def _refuse_several(plans: Sequence[object]) -> None:
    if len(plans) > 1:
        raise InputError("Open one plan at a time.")


def _refuse_other_files(plan: Plan) -> None:
    """A table of residents can be added on a page. A model or a file to write cannot."""
    for part in plan.parts_to_run:
        for name, setting in COMMANDS[part.command].keywords.declared.items():
            is_given = part.keywords.get(name, plan.keywords.get(name))
            if is_given and isinstance(setting, FilePath) and name != "population":
                raise InputError(
                    f"This plan has the key {name!r}, which names a file. The app opens only "
                    "tables. Remove that key, or run the plan with: fairflag study PLAN"
                )


def attachment_names(plan: Plan) -> list[str]:
    """The files that a plan names besides its data."""
    places = (plan.keywords, *(part.keywords for part in plan.parts))
    names = (keywords.get("population") for keywords in places)
    return list(dict.fromkeys(str(name) for name in names if name))


def _is_attachment(name: str, plan: Plan) -> bool:
    return _bare_name(name) in map(_bare_name, attachment_names(plan))


def _with_attachment(draft: Draft, files: InputFiles) -> Draft:
    """The plan comes to call it by its bare name, as the report will."""
    [name] = files.paths
    for place in (None, *range(len(draft.plan.parts))):
        own = draft.plan.keywords if place is None else draft.plan.parts[place].keywords
        if _bare_name(str(own.get("population"))) == name:
            draft = draft.with_words({"keywords": {**own, "population": name}}, place)
    return replace(draft, attached={**draft.attached, name: OpenTable(files)})


def _is_plan(name: str) -> bool:
    return name.lower().endswith(PLAN_ENDING)


def _bare_name(path: str) -> str:
    return PureWindowsPath(path).name  # After either kind of slash.
