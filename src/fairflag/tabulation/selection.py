"""Apply `derive` and `where` to rows in any engine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import narwhals.stable.v2 as nw

from fairflag.columns.conditions import TestedColumn
from fairflag.errors import InputError, mention
from fairflag.io.rows import Column, Frame, Rows, tidied
from fairflag.settings.conditions import Condition, Derivation, Rule
from fairflag.settings.inputs import InputSettings
from fairflag.text import fold, quoted

Step = Callable[[Frame], Frame]

SIGNS_IN_WORDS = {
    "=": "is",
    "!=": "is not",
    "~": "contains",
    "!~": "does not contain",
    "<": "is below",
    "<=": "is at most",
    ">": "is above",
    ">=": "is at least",
}


@dataclass
class Selector:
    """Works out the `steps` on `tested`, which are all the rows with only the columns at issue.

    `key_of` gives a column's key from its name. Each step leaves a frame with the columns it had.
    """

    tested: Rows
    settings: InputSettings
    key_of: Callable[[str], str]
    steps: list[Step]
    is_lenient: bool = False  # A rule may name a value that these rows lack.
    counts: list[tuple[str, int]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._kept = self.tested
        self._rows_left = 0

    def run(self) -> None:
        """Rows go first where they can, so that a total or a footer never meets a rule."""
        conditions = self.settings.conditions
        derivations = self.settings.derivations
        derived = {fold(derivation.column) for derivation in derivations}
        if conditions:
            self._rows_left = self.tested.total()
            self.counts.append(("Rows read", self._rows_left))
        for condition in conditions:
            if fold(condition.column) not in derived:
                self._keep(condition)
        for derivation in derivations:
            self._derive(derivation)
        for condition in conditions:
            if fold(condition.column) in derived:
                self._keep(condition)

    def _keep(self, condition: Condition) -> None:
        """Each condition is counted among the rows that the earlier ones kept."""
        column = self._tested_column(condition.column, "where")
        holds = column.holds(condition, self._kept)

        def step(frame: Frame) -> Frame:
            return column.prepare(frame).filter(holds).select(frame.collect_schema().names())

        self.steps.append(step)
        self._kept = self._kept.having(step(self._kept.frame))
        rows_before = self._rows_left
        self._rows_left = self._kept.total()
        rule = f"{mention('where')} {condition}"
        self.counts.append((f"Left out by {rule}", rows_before - self._rows_left))
        if rows_before and not self._rows_left:
            raise InputError(f"No row is left after {rule}.")

    def _derive(self, derivation: Derivation) -> None:
        names = derivation.tested_columns
        columns = {fold(name): self._tested_column(name, "derive") for name in names}

        def prepare(frame: Frame) -> Frame:
            for column in columns.values():
                frame = column.prepare(frame)
            return frame

        tests: list[nw.Expr] = []
        for rule in derivation.rules:
            met: list[nw.Expr] = []
            for condition in rule.conditions:
                # A word spoils a comparison only in a row that gets so far.
                at_stake = self._kept
                if condition.is_comparison and (tests or met):
                    got_so_far = _all_of([*(~test for test in tests), *met])
                    at_stake = at_stake.having(prepare(at_stake.frame).filter(got_so_far))
                met.append(columns[fold(condition.column)].holds(condition, at_stake))
            if met:
                tests.append(_all_of(met))

        key = self.key_of(derivation.column)
        rest = self._value_for_the_rest(derivation.rules[-1], key)
        recode = _recoding(key, tests, [rule.value for rule in derivation.rules], rest)

        def step(frame: Frame) -> Frame:
            return recode(prepare(frame)).select(frame.collect_schema().names())

        self.steps.append(step)
        self.tested = self.tested.having(step(self.tested.frame))
        self._kept = self._kept.having(step(self._kept.frame))

    def _value_for_the_rest(self, last_rule: Rule, key: str) -> nw.Expr:
        """The text of a row that meets no condition. A new column starts out empty."""
        if not last_rule.conditions:
            return nw.lit(last_rule.value)
        dtype = self.tested.frame.collect_schema()[key]
        value = tidied(key, dtype)
        text = value.cast(nw.String)
        if dtype.is_numeric() and self.settings.decimal == ",":
            text = text.str.replace_all(".", ",", literal=True)
        return nw.when(value.is_null()).then(nw.lit("")).otherwise(text)

    def _tested_column(self, name: str, setting: str) -> TestedColumn:
        return TestedColumn(
            self.tested,
            Column(self.key_of(name), name),
            setting,
            missing=self.settings.missing_in(name),
            decimal=self.settings.decimal,
            is_lenient=self.is_lenient and setting == "derive",
        )


def _all_of(tests: Sequence[nw.Expr]) -> nw.Expr:
    return nw.all_horizontal(*tests, ignore_nulls=True)


def _recoding(key: str, tests: Sequence[nw.Expr], values: Sequence[str], rest: nw.Expr) -> Step:
    """Give each row the value of the first test that it passes, with null for an empty one.

    Hundreds of nested cases would be too deep for some engines. So the tests are ranked, with the
    first highest, and a row's best rank is looked up.
    """
    ranks = range(len(tests), 0, -1)
    earned = [test.cast(nw.Int32) * rank for test, rank in zip(tests, ranks, strict=True)]
    value_of = dict(zip(ranks, values, strict=False))  # A last rule for the rest has no test.

    def recode(frame: Frame) -> Frame:
        if earned:
            best = nw.max_horizontal(*earned) if len(earned) > 1 else earned[0]  # Spark needs two.
            frame = frame.with_columns(rank=best)
        frame = frame.with_columns(rest.alias(key))
        if earned:
            value = nw.col("rank").replace_strict(
                value_of, default=nw.col(key), return_dtype=nw.String
            )
            frame = frame.with_columns(value.alias(key))
        return frame.with_columns(nw.when(nw.col(key) != "").then(nw.col(key)))

    return recode


def describe(derivation: Derivation, is_new: bool) -> str:
    """A derivation as a sentence of the record.

    >>> from fairflag.settings.conditions import parse_derivations
    >>> describe(*parse_derivations(["hit=yes if result~held", "hit=no"]), is_new=True)
    "'hit' was made by rule: 'yes' if 'result' contains 'held'; otherwise 'no'."
    """
    clauses = []
    for rule in derivation.rules:
        value = quoted(rule.value) if rule.value else "missing"
        tests = " and ".join(map(_in_words, rule.conditions))
        clauses.append(f"{value} if {tests}" if tests else f"otherwise {value}")
    if derivation.rules[-1].conditions:
        clauses.append("otherwise missing" if is_new else "otherwise unchanged")
    verb = "made" if is_new else "recoded"
    return f"{quoted(derivation.column)} was {verb} by rule: {'; '.join(clauses)}."


def _in_words(condition: Condition) -> str:
    [value] = condition.values
    if not condition.is_comparison:
        value = quoted(value) if value else "empty"
    return f"{quoted(condition.column)} {SIGNS_IN_WORDS[condition.sign]} {value}"
