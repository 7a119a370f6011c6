"""What the pages call each setting, and how they spell one that a message names."""

from typing import NamedTuple

from fairflag.app.drafts import Draft, Place
from fairflag.errors import Mention, spell
from fairflag.settings.commands import find_setting
from fairflag.settings.declaring import Setting
from fairflag.text import listed

# A setting that is not here goes by its own name, so a new one needs no entry.
_LABELS = {
    "above": "Scores above a value",
    "accept": "Columns that are what they seem",
    "against": "Compare that group with",
    "against_rest": "Compare with everyone else",
    "alpha": "Unflagged people it may cover",
    "base": "Detector to start from",
    "beta": "Flagged people it may miss",
    "binary": "Only the ones count",
    "bins": "Cut into ranges at",
    "blank_flag": "Rows with no decision",
    "budget": "Limit on the search",
    "by": "Column of dates or periods",
    "categorical": "Read as categories",
    "chance": "Show what chance gives",
    "cluster": "Column that links rows",
    "column_labels": "Names for columns",
    "contamination": "Share to flag",
    "controls": "Legitimate factors",
    "count": "Column with the number of people",
    "cross": "Values in one term",
    "cut_each_period": "Cut each period by itself",
    "decimal": "Decimal mark",
    "derive": "Rules that make or recode a column",
    "each": "Column of places",
    "encoding": "Text encoding",
    "exclude": "Values judged harmless",
    "favourable": "Being flagged is good for a person",
    "features": "Facts known before the decision",
    "flag": "Column with the decision",
    "flag_word": "Word for flagged",
    "flagged": "Values that mean flagged",
    "flagged_count": "Column with the number flagged",
    "group": "Group to explain",
    "hide_under": "Smallest group to show",
    "ignore": "Columns to leave out",
    "label": "Column with the outcome",
    "low_is_outlier": "Low scores are the suspicious ones",
    "methods": "Detectors to compare",
    "metric": "Rate to audit",
    "min_group": "Smallest group to assess",
    "missing": "Values to read as missing",
    "names": "Names of the columns",
    "negative": "Values that clear a person",
    "numeric": "Read as numbers",
    "objective": "Descriptor to look for",
    "population": "Table of residents",
    "population_count": "Column with the number of residents",
    "population_sample": "The unflagged are a random sample",
    "positive": "Values that confirm a flag",
    "protected": "Attributes to compare",
    "reference": "Compare with",
    "row_word": "Word for people",
    "score": "Column with the score",
    "seed": "Random seed",
    "skip_changing": "Leave out people whose details change",
    "skip_files": "Files to leave out",
    "splits": "Most trainings",
    "test_share": "Share held out",
    "threshold": "Scores at or above a value",
    "tolerance": "The limit",
    "top": "The highest scores",
    "unit": "Column that identifies a person",
    "value_labels": "Names for values",
    "weight": "Column of survey weights",
    "where": "Rows to keep",
    "withheld": "What a withheld count could be",
}
# A declaration's help says what to type. These fields are ticked or picked, or need an example.
_HELP = {
    "by": "Dates are grouped by the length of period that you choose.",
    "controls": "People are then compared only with others who share these, such as their office.",
    "count": "If a row stands for several people, choose the column that says how many.",
    "each": "The audit is repeated within each of its values, such as each office or borough.",
    "favourable": "As with a job or a loan. The burden then falls on those who are flagged less.",
    "features": "Tick only what was known beforehand. With none, fairflag chooses or lists them.",
    "flag": "",
    "flagged": "",
    "flagged_count": "How many of each row's people were flagged.",
    "label": "What checks later found, such as confirmed fraud. An empty cell means unknown.",
    "methods": "Many laws forbid a detector that reads or infers groups when it scores.",
    "metric": "",
    "negative": "Tick some only if others were never reviewed. Those are then read as unknown.",
    "names": "For a file with no header: the name of every column, with commas between.",
    "population": "A second table, which has the same attributes and the residents of each group.",
    "population_count": "",
    "positive": "",
    "protected": "Every combination of them is searched too, such as young women born abroad.",
    "score": "",
    "sheet": "",
    "tolerance": "The widest ratio between two groups' rates that you would accept. At 1.25, one "
    "group may be flagged a quarter more often than another.",
}
_UNSET = {
    "blank_flag": "Ask me if there are any",
    "count": "None: each row counts as one",
    "decimal": "Ask me if it is unclear",
    "sheet": "Choose a sheet",
}
_CHOICES = {
    "skip": "Leave them out",
    "no": "Read them as not flagged",
    "flag-rate": "How often people are flagged",
    "false-positive-rate": "How often innocent people are flagged",
    "false-discovery-rate": "How often a flag proves wrong",
    "miss-rate": "How often a true case is missed",
    "min": "The one with the fewest terms",
    "max": "The one with the most terms",
    "any": "Any one",
}


class CountWords(NamedTuple):
    """What to call a rate's denominator and its numerator, and the word between their counts."""

    people: str
    flagged: str
    joint: str = "of"


_COUNT_WORDS = {
    "false-positive-rate": CountWords("Innocent people", "Flagged"),
    "false-discovery-rate": CountWords("Flags reviewed", "Proved wrong"),
    "miss-rate": CountWords("True cases", "Missed"),
}


def count_words(draft: Draft, place: Place) -> CountWords:
    if draft.value("population", place):
        return CountWords("Residents", "Events", "for")
    if draft.value("population_sample", place):
        return CountWords("Flagged and sampled", "Flagged")
    return _COUNT_WORDS.get(draft.value("metric", place), CountWords("People", "Flagged"))


def field_label(name: str) -> str:
    return _LABELS.get(name) or name.replace("_", " ").capitalize()


def help_of(setting: Setting[object, object]) -> str:
    """In a setting's own help, an example of it is just what to type."""

    def speller(mentioned: Mention) -> str:
        is_example = mentioned.name == setting.name and mentioned.value is not None
        return listed(setting.to_text(mentioned.value)) if is_example else _as_field(mentioned)

    return _HELP.get(setting.name, spell(setting.help, speller))


def unset_label(name: str) -> str:
    """What it means to choose nothing."""
    return _UNSET.get(name, "None chosen")


def choice_label(choice: str) -> str:
    return _CHOICES.get(choice, choice)


def in_page_words(message: str) -> str:
    """A message that names each setting by the label of its field.

    Examples
    --------
    >>> from fairflag.errors import mention
    >>> print(in_page_words(f"Give {mention('score')} with {mention('top', '5%')}."))
    Give “Column with the score” with “The highest scores” (5%).
    """
    return spell(message, _as_field)


def _as_field(setting: Mention) -> str:
    label = f"“{field_label(setting.name)}”"
    if setting.value is None or isinstance(setting.value, bool):
        return label
    texts = find_setting(setting.name).to_text(setting.value)
    return f"{label} ({listed(texts) or 'empty'})"
