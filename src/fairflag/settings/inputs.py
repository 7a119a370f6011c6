"""The settings of every command that reads a table."""

from collections.abc import Iterable

from fairflag.settings.conditions import (
    Condition,
    Derivation,
    parse_conditions,
    parse_derivations,
    split_missing,
)
from fairflag.settings.declaring import Settings
from fairflag.settings.kinds import ColumnNames, DecimalMark, ExactText, ValueList
from fairflag.text import fold


class InputSettings(Settings):
    """How to read the file, and which of its rows."""

    where: ValueList = ValueList(
        "Keep only these rows, such as year=2020, action!=6, age>=18, or result~held for "
        "'contains'. Values given with = for one column are alternatives. All else must hold "
        "together.",
        takes="CONDITION",
    )
    derive: ValueList = ValueList(
        "Make or recode a column, by rules such as 'hit=yes if weapon=Y and age>=18'. The first "
        "that holds wins, and one with no 'if' takes the rest. Where none holds, a column keeps "
        "its value.",
        takes="RULE",
    )
    missing: ValueList = ValueList(
        "Values to read as missing: 999 anywhere, or age=999 in one column."
    )
    sheet: ExactText = ExactText("The sheet to read in a workbook.", takes="NAME")
    encoding: ExactText = ExactText("The text's encoding, if it is misread.", takes="NAME")
    names: ColumnNames = ColumnNames("The name of every column, for a file with no header.")
    skip_files: ValueList = ValueList(
        "Files or subfolders of a folder to leave out, by name or by a pattern such as *.zip.",
        takes="NAME",
    )
    accept: ValueList = ValueList(
        "Answer a question about this column or file: it is what it seems. A value such as "
        "Unknown in it is then an ordinary one.",
        takes="NAME",
    )
    decimal: DecimalMark = DecimalMark(
        "The decimal mark, for numbers such as 1,250 that could be read both ways."
    )

    @property
    def conditions(self) -> list[Condition]:
        return parse_conditions(self.where)

    @property
    def derivations(self) -> list[Derivation]:
        return parse_derivations(self.derive)

    def ingredients_of(self, names: Iterable[str]) -> list[str]:
        """The other columns that `derive` makes these from, directly or not.

        As features, they would give away a flag, an outcome or a protected attribute.

        >>> rules = ["armed=Y if knife=Y", "hit=Y if armed=Y", "hit=Y if drugs=Y", "x=1 if y=1"]
        >>> InputSettings(derive=rules).ingredients_of(["Hit"])
        ['armed', 'drugs', 'knife']
        """
        needed = set(map(fold, names))
        ingredients = []
        for derivation in reversed(self.derivations):
            if fold(derivation.column) in needed:
                for name in derivation.tested_columns:
                    if fold(name) not in needed:
                        needed.add(fold(name))
                        ingredients.append(name)
        return ingredients

    def accepts(self, name: str) -> bool:
        return fold(name) in map(fold, self.accept)

    def missing_in(self, name: str, general: bool = True) -> list[str]:
        """What `missing` names for this column and, if `general`, for every column."""
        words = []
        for column, word in map(split_missing, self.missing):
            applies = fold(column) == fold(name) if column else general
            if applies:
                words.append(word)
        return words
