"""Choose the columns that may account for a gap, and read them."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from fairflag.arrays import Mask, Positions
from fairflag.cells import Cells
from fairflag.columns.by_row import Grouped
from fairflag.columns.identifiers import words_of
from fairflag.columns.kinds import Profile
from fairflag.columns.restatements import share_of_errors_left
from fairflag.columns.spelling import category_key
from fairflag.errors import Choice, InputError, Question, needs_answers
from fairflag.explaining.encoding import as_numbers
from fairflag.explaining.fetching import HIT
from fairflag.explaining.result import LeadWarning
from fairflag.explaining.sampling import systematic_sample
from fairflag.io.frames import map_values
from fairflag.io.rows import PEOPLE
from fairflag.modelling.extract import cast_features
from fairflag.modelling.features import FeatureOptions, choose_features
from fairflag.tabulation.source import Source
from fairflag.text import fold, quoted

CHOSEN_ON = 20_000  # People. That is plenty to tell what kind of column each is.
# A column that leaves less than this part of the mistakes made without it restates the flag.
ANY_COLUMN = 0.05
NAMED_AS_SCORE = 0.6
DECIDES = "largely restates the flag"
_SCORE = re.compile(r"\b(score|risk|rank|decile|prob|probability|pred|prediction|anomaly)s?\b")
_ROLES_THAT_MAY_EXPLAIN = ("protected", "controls", "label", "cluster")
# A column tells of the decision if it is empty for this share of one outcome, and for a share of
# the other that is smaller by this much.
NEARLY_ALL = 0.9
TELLING_DIFFERENCE = 0.3
_EMPTY_FOR = {"empty_if_flagged": "was flagged", "empty_unless_flagged": "was not flagged"}
_FLAG = ""  # No column that is fetched has a blank name.


@dataclass(frozen=True, eq=False)
class Features:
    """The columns that were read into `frame`. Only those `named`, with their kinds, adjust."""

    frame: pl.DataFrame
    named: dict[str, str]
    warnings: dict[str, LeadWarning]
    left_out: dict[str, str]


def columns_to_fetch(source: Source, options: FeatureOptions) -> dict[str, str]:
    """The names of the columns to bring back, by key."""
    table = source.table
    roles = {table.match([name])[0]: role for role, name in source.roles.columns}
    controls = table.match(source.roles.controls)
    # The columns that a flag was derived from would account for all of it.
    derived = [name for role, name in source.roles.columns if role != "controls"]
    ingredients = set(map(fold, source.roles.ingredients_of(derived)))
    names = []
    for name, dtype in zip(table.header, source.frame.collect_schema().values(), strict=True):
        role = roles.get(name)
        if name in options.forced and role not in (None, *_ROLES_THAT_MAY_EXPLAIN):
            raise InputError(f"The column {quoted(name)} is the {role}, so it is no feature.")
        is_plain = not (dtype.is_nested() or dtype in (nw.Binary, nw.Object, nw.Duration))
        has_own_name = bool(name.strip()) and table.header.count(name) == 1
        # The protected columns come too, so that those which restate them can be told.
        is_free = role == "protected" or (role is None and fold(name) not in ingredients)
        is_possible = is_plain and has_own_name and is_free
        if name in options.forced or name in controls or (is_possible and not options.features):
            names.append(name)
    return {f"feature{place}": name for place, name in enumerate(sorted(names))}


def read_features(
    frame: pl.DataFrame, rows: pl.DataFrame, source: Source, cells: Cells, options: FeatureOptions
) -> Features:
    """Read the named columns, and those of the others that training would take."""
    drawn = _some_people(rows)
    options = _with_controls(options, frame[drawn], source)
    protected = {}
    for grouping in cells.groupings:
        [name] = source.table.match([grouping.column.name])
        if name in frame and name not in options.forced:
            codes = grouping.codes(rows[grouping.column.key][drawn])
            protected[name] = Grouped(grouping, codes).values
    # As an output, the flag lets the choice be empty, which is an answer here and no error.
    examples = frame[drawn].with_columns(rows[HIT][drawn].alias(_FLAG))
    selection = choose_features(examples, protected, None, options, outputs=[_FLAG])
    frame = cast_features(frame, selection, source.roles)

    warnings = {column.name: _warning(column, rows) for column in frame}
    left_out = {name: why for name, why in selection.left_out.items() if name != _FLAG}
    for name, warning in warnings.items():
        if warning == "restates_flag" and name not in options.forced:
            left_out[name] = DECIDES
    return Features(
        frame=frame,
        named={name: kind for name, kind in selection.kinds.items() if name in options.forced},
        warnings={name: warning for name, warning in warnings.items() if warning},
        left_out=left_out,
    )


def check_named(features: Features, source: Source, trusted: Collection[str]) -> None:
    """Ask about each named column that seems to have been filled in after the decision."""
    controls = source.table.match(source.roles.controls)
    questions = []
    for name in features.named:
        warning = features.warnings.get(name)
        if warning not in _EMPTY_FOR or name in trusted or source.roles.accepts(name):
            continue
        without = {"ignore": [name]}
        if name in controls:
            without = {"controls": [control for control in controls if control != name]}
        text = (
            f"{quoted(name)} is empty for nearly everyone who {_EMPTY_FOR[warning]}, and far "
            "less often for the others. A column that was filled in after the decision would "
            "explain any gap away. When was it known?"
        )
        choices = (
            Choice("Only after the decision: leave it out", without),
            Choice("Before the decision: adjust for it", {"accept": [name]}),
        )
        questions.append(Question(name, text, choices))
    if questions:
        raise needs_answers(questions)


def _some_people(rows: pl.DataFrame) -> Positions:
    """The rules for columns expect a row for each person, in no special order."""
    rng = np.random.default_rng(0)
    order = rows.hash_rows().arg_sort().to_numpy()
    people = rows[PEOPLE].to_numpy()[order]
    count = min(int(people.sum()), CHOSEN_ON)
    return rng.permutation(order[systematic_sample(people, count, rng)])


def _with_controls(options: FeatureOptions, frame: pl.DataFrame, source: Source) -> FeatureOptions:
    """A control is always used. Giving its kind says so, without shutting other columns out."""
    controls = set(source.table.match(source.roles.controls)) - options.forced
    amounts = {name for name in controls if Profile.of(frame[name]).is_amount}
    return replace(
        options,
        numeric=[*options.numeric, *amounts],
        categorical=[*options.categorical, *(controls - amounts)],
    )


def _warning(column: pl.Series, rows: pl.DataFrame) -> LeadWarning | None:
    """Any sign that a column is the score, a copy of the flag, or a result of it."""
    flagged = (rows[PEOPLE] * rows[HIT]).to_numpy()
    unflagged = rows[PEOPLE].to_numpy() - flagged
    is_empty = _is_empty(column)
    if_flagged = np.average(is_empty, weights=flagged)
    unless_flagged = np.average(is_empty, weights=unflagged)
    if abs(if_flagged - unless_flagged) > TELLING_DIFFERENCE:
        if if_flagged >= NEARLY_ALL:
            return "empty_if_flagged"
        if unless_flagged >= NEARLY_ALL:
            return "empty_unless_flagged"

    errors_left = share_of_errors_left(
        as_numbers(column), flagged, unflagged, by_threshold=column.dtype.is_numeric()
    )
    least = NAMED_AS_SCORE if _SCORE.search(words_of(column.name)) else ANY_COLUMN
    return "restates_flag" if errors_left < least else None


def _is_empty(column: pl.Series) -> Mask:
    if column.dtype.is_numeric():
        return np.asarray(~np.isfinite(as_numbers(column)))
    blank = category_key(None)
    return map_values(column.cast(pl.String), lambda raw: float(category_key(raw) == blank)) > 0
