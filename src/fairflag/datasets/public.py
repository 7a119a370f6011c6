"""Public data sets, downloaded once or read from the folder that FAIRFLAG_DATA names."""

import re
from io import BytesIO
from typing import Any

import numpy as np
import polars as pl
import scipy
from python_calamine import CalamineWorkbook

from fairflag.arguments import check_choice
from fairflag.arrays import Floats, Mask, Matrix
from fairflag.datasets import sources
from fairflag.datasets.downloads import fetch
from fairflag.errors import InputError

Labelled = tuple[Floats, Mask]

ODDS_SETS = tuple(sources.ODDS)

# fmt: off
_ADULT_COLUMNS = [
    "age", "workclass", "fnlwgt", "education", "education-num", "marital-status", "occupation",
    "relationship", "race", "sex", "capital-gain", "capital-loss", "hours-per-week",
    "native-country", "income",
]
_COMPAS_COLUMNS = [
    "sex", "age", "age_cat", "race", "juv_fel_count", "juv_misd_count", "juv_other_count",
    "priors_count", "c_charge_degree", "days_b_screening_arrest", "is_recid", "decile_score",
    "score_text", "v_decile_score", "two_year_recid",
]
_CREDIT_COLUMNS = [
    "limit", "sex", "education", "marriage", "age",
    *(f"{kind}_{month}" for kind in ("status", "bill", "payment") for month in range(1, 7)),
    "default",
]
_GERMAN_COLUMNS = [
    "checking_account", "duration", "credit_history", "purpose", "amount", "savings", "employment",
    "instalment_rate", "status_and_sex", "other_debtors", "residence", "property", "age",
    "other_plans", "housing", "credits", "job", "dependants", "telephone", "foreign_worker", "bad",
]
# fmt: on
_REED_COLUMNS = ["status", "gender", "major", "second_major", "dorm", "year", "high_school"]
# The birthplace and origin of the students in each of the last five columns of DUO's Table 1.
_DUO_GROUPS = [
    ("Netherlands", "Netherlands"),
    ("Netherlands", "Europe"),
    ("Netherlands", "Outside Europe"),
    ("Abroad", "Europe"),
    ("Abroad", "Outside Europe"),
]
_DUO_SHEETS = {"2014": "Table 1", "2019": "Table 2"}
_DUO_CATEGORY = re.compile(r"Risk category (?P<risk>\d) & Selected for control: (?P<selected>\w+)")


def load_adult(part: str = "train") -> pl.DataFrame:
    """The 1994 US census extract of Becker and Kohavi, under UCI's column names.

    `part` is "train" (32,561 rows), "test" (16,281 rows), or "all" for both in that order.
    """
    check_choice("part", part, [*sources.ADULT, "all"])
    if part == "all":
        return pl.concat(map(load_adult, sources.ADULT))
    content = fetch(sources.ADULT[part]).strip().replace(b", ", b",")
    content = content.replace(b"K.", b"K")  # The test file ends each label with a full stop.
    return pl.read_csv(
        content, has_header=False, new_columns=_ADULT_COLUMNS, null_values="?", comment_prefix="|"
    )


def load_credit() -> pl.DataFrame:
    """Yeh and Lien's 30,000 credit card clients, as integer codes, with the label ``default``."""
    frame = pl.read_csv(fetch(sources.CREDIT), infer_schema=False).drop("ID")
    frame.columns = _CREDIT_COLUMNS
    return frame.cast(pl.Float64).cast(pl.Int64)  # Some amounts are written like 5.00E+05.


def load_compas() -> pl.DataFrame:
    """ProPublica's 7,214 COMPAS scores and outcomes, without names, dates or case numbers."""
    return pl.read_csv(fetch(sources.COMPAS), infer_schema_length=None).select(_COMPAS_COLUMNS)


def load_german() -> pl.DataFrame:
    """Hofmann's 1,000 German credit decisions, in UCI's codes, with the label ``bad``.

    The code book is known to be wrong for sex and foreign worker (Groemping, 2019).
    """
    frame = pl.read_csv(
        fetch(sources.GERMAN), has_header=False, separator=" ", new_columns=_GERMAN_COLUMNS
    )
    return frame.with_columns(pl.col("bad") == 2)


def load_sweden(sheet: str = "Gender 1 Decimal") -> pl.DataFrame:
    """Benefit applicants whom Sweden investigated in 2017, published by Lighthouse Reports.

    Those whose ``Selection Method`` is ``Random`` are a sample of everyone, so audit this with
    ``population_sample``.

    `sheet` is Gender, Income, Education or Foreign, then ``1 Decimal`` or ``2 Decimals``. The
    sheets list people in different orders, and cannot be joined.
    """
    return _sheet_frame(fetch(sources.SWEDEN), sheet)


def load_amsterdam() -> pl.DataFrame:
    """Confusion matrices of Amsterdam's welfare model, published by Lighthouse Reports.

    Each row is a count. Every ``Feature`` splits the same cases again, so choose one.
    """
    return _sheet_frame(fetch(sources.AMSTERDAM), "Sheet1")


def load_duo(year: int = 2014) -> pl.DataFrame:
    """Dutch students by origin, risk category and selection for a grant check, in 2014 or 2019.

    Each row is a count of ``students``, which Statistics Netherlands rounded to tens.
    """
    sheet = _DUO_SHEETS[check_choice("year", str(year), _DUO_SHEETS)]
    records = []
    for row in _sheet_rows(fetch(sources.DUO), sheet):
        found = _DUO_CATEGORY.fullmatch(str(row[1]))
        if not found:
            continue
        counts = row[-len(_DUO_GROUPS) :]
        for (born, origin), students in zip(_DUO_GROUPS, counts, strict=True):
            records.append((born, origin, int(found["risk"]), found["selected"], students))
    columns = ["born", "origin", "risk_category", "selected", "students"]
    return pl.DataFrame(records, columns, orient="row")


def load_ads() -> Labelled:
    """ADBench's version of Kushmerick's Internet Advertisements: features, and which are ads."""
    with np.load(BytesIO(fetch(sources.ADS)), allow_pickle=False) as arrays:
        return _labelled(arrays)


def load_odds(name: str) -> Labelled:
    """A set from Rayana's ODDS library: its features, and which rows are outliers.

    `name` is one of `ODDS_SETS`. "smtp" is an HDF5 file, and needs h5py.
    """
    check_choice("name", name, ODDS_SETS)
    read = _read_hdf5 if name == "smtp" else scipy.io.loadmat
    return _labelled(read(BytesIO(fetch(sources.ODDS[name]))))


def load_reed() -> tuple[Matrix, pl.DataFrame]:
    """Reed College's Facebook friendships in 2005, from Traud, Mucha and Porter.

    Returns the adjacency matrix of 962 people, and their coded attributes in the same order.
    """
    arrays = scipy.io.loadmat(BytesIO(fetch(sources.REED)))
    people = pl.DataFrame(arrays["local_info"].astype(np.int64), _REED_COLUMNS, orient="row")
    adjacency = scipy.sparse.csr_array(arrays["A"], dtype=np.float64)
    return adjacency, people.select(pl.all().replace(0, None))


def _labelled(arrays: Any) -> Labelled:
    return np.ascontiguousarray(arrays["X"], dtype=np.float64), arrays["y"].ravel() == 1


def _read_hdf5(content: BytesIO) -> dict[str, Any]:
    try:
        import h5py
    except ImportError as error:
        raise InputError("This set is an HDF5 file. To read it, run: pip install h5py") from error
    with h5py.File(content) as file:
        return {name: array[()].T for name, array in file.items()}  # MATLAB stores by column.


def _sheet_rows(content: bytes, sheet: str) -> list[list[Any]]:
    with CalamineWorkbook.from_filelike(BytesIO(content)) as workbook:
        check_choice("sheet", sheet, workbook.sheet_names)
        rows = workbook.get_sheet_by_name(sheet, load_merged_cells=False).to_python()
    return [[_cell_value(cell) for cell in row] for row in rows]


def _cell_value(cell: object) -> object:
    if isinstance(cell, str):
        return cell.strip() or None
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _sheet_frame(content: bytes, sheet: str) -> pl.DataFrame:
    header, *rows = _sheet_rows(content, sheet)
    return pl.DataFrame(rows, header, orient="row", infer_schema_length=None)
