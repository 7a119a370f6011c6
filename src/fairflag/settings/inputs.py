"""The settings of every command that reads a table."""

from fairflag.settings.conditions import Condition, parse_conditions, split_missing
from fairflag.settings.declaring import Settings
from fairflag.settings.kinds import ColumnNames, DecimalMark, ExactText, ValueList
from fairflag.text import fold


class InputSettings(Settings):
    """How to read the file, and which of its rows."""

    where: ValueList = ValueList(
        "Keep only these rows, such as year=2020, action!=6 or age>=18. Values given with = for "
        "one column are alternatives. All else must hold together.",
        takes="CONDITION",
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
        "Answer a question about this column or file: it is what it seems.", takes="NAME"
    )
    decimal: DecimalMark = DecimalMark(
        "The decimal mark, for numbers such as 1,250 that could be read both ways."
    )

    @property
    def conditions(self) -> list[Condition]:
        return parse_conditions(self.where)

    def missing_in(self, name: str, general: bool = True) -> list[str]:
        """What `missing` names for this column and, if `general`, for every column."""
        words = []
        for column, word in map(split_missing, self.missing):
            applies = fold(column) == fold(name) if column else general
            if applies:
                words.append(word)
        return words
