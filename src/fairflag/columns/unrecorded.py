"""Tell the values that mean "not recorded", such as Unknown, ? and 8888.

Such a value keeps its name and is searched. It only stops being a reference or a side of a
headline, so a wrong guess loses no finding.
"""

import re
from collections.abc import Collection

from fairflag.columns.identifiers import words_of
from fairflag.columns.spelling import is_gap
from fairflag.text import fold

# Each is matched in lower-case words, without punctuation. These may open a longer phrase, as in
# "Not provided by the applicant".
_OPENINGS = (
    # English
    "unknown|not known|undisclosed|unreported|unrecorded|unspecified|unstated|undeclared"
    "|undetermined|unavailable|(not|never) (yet )?(stated|recorded|reported|provided|specified"
    "|disclosed|declared|given|available|applicable|collected|answered|asked|obtained|supplied"
    "|ascertained|determined)"
    "|no (answer|response|reply|data|information|entry|record)|non ?response"
    "|(i )?(prefers?|preferred|(would )?rather|chooses?|chose) not"
    "|(i )?(do not|does not|did not|don t|doesn t|didn t|dont) (know|wish|want|answer|say|disclose"
    "|respond|report|specify|self identify)|(declined?|declines|refused?|unable) to"
    # Dutch and German
    "|onbekend|niet (bekend|opgegeven|ingevuld|van toepassing)|geen (antwoord|opgave)"
    "|wil (ik )?(liever )?niet zeggen|unbekannt|ungeklärt|(keine|ohne) angaben?"
    "|nicht (bekannt|angegeben|erfasst)"
    # French, Spanish, Portuguese and Italian
    "|inconnue?|non (renseignée?|déclarée?|précisée?|communiquée?)|ne sait pas|sans réponse"
    "|desconocid[oa]|no (consta|especificad[oa]|informad[oa]|declarad[oa]|sabe|contesta)"
    "|sin (datos?|información|especificar)|prefiero no|desconhecid[oa]|ignorad[oa]"
    "|não (informad|declarad)[oa]|sem (informação|declaração)|sconosciut[oa]"
    "|non (indicat|dichiarat|specificat)[oa]"
    # Nordic languages and Polish
    "|okän[dt]|uppgift saknas|ukjent|uoppgitt|ukendt|uoplyst|tuntematon|nieznan[aey]|brak danych"
)
# These say so only by themselves: a "missing limb" is a disability.
_ALONE = (
    "missing( data| values?)?|blank|empty|declined?|refused|refusal|withheld|undefined|unk|unkn"
    "|n a|n k|n v t|nvt|k a|dk|ns nc|nsp"
)
# Words that may stand before either, beside those of the column's own name.
_SUBJECTS = "information|data|race|ethnicity|ethnic|origin|sex|gender|age|patient|applicant|client"
_CODE_IN_FRONT = r"\w|\w?\d+"
_PHRASE = f"({_OPENINGS})( .*)?|{_ALONE}"
_SAYS_SO = f"(({_CODE_IN_FRONT}) )?(({_SUBJECTS}) )*(({_ALONE}) (or )?)?({_PHRASE})"
_PUNCTUATION = re.compile(r"[-?._*]+|[:x]{3,}|:")

# Code books take 9, 99 and 999, and then count down, or take 88 and 77, or a negative number.
_CODE = re.compile(r"(9|9+[5-9]|88+|77+|66+6|-[1-9]|-9+[5-9]|-88+|-77+)(\.0+)?")
_NUMBER = re.compile(r"(?:^-)?\d+(?:\.\d+)?")


def says_unrecorded(text: str, column: str, values: Collection[str]) -> bool:
    """Whether one of a column's `values` says, in words or by a mark, that nothing was recorded.

    Examples
    --------
    >>> values = ["Prefer not to say", "Z - Not stated", "?", "White, not stated", "None"]
    >>> [says_unrecorded(text, "race", values) for text in values]
    [True, True, True, False, False]
    """
    folded = fold(text)
    if folded == "na":  # Among other codes it is Namibia, North America or Native American.
        return not any(re.fullmatch("[A-Z]{2}", other) for other in values if other != text)
    if folded == "u":  # Elsewhere it may be urban, or unmarried.
        return {"f", "m"} <= set(map(fold, values))
    if is_gap(text) or _PUNCTUATION.fullmatch(folded):
        return True
    words = words_of(text)
    if "other" in words.split():  # "Unknown or other" holds people whose value is known.
        return False
    without_name = words.removeprefix(f"{words_of(column)} ")
    return any(re.fullmatch(_SAYS_SO, each) for each in {words, without_name})


def far_codes(values: Collection[str]) -> list[float]:
    """The numbers that are written as code books mark a gap, and lie far from all the others.

    Far means farther than the others span. Those may be bands, such as "25-34".

    Examples
    --------
    >>> far_codes(["25-34", "35-44", "8888", "9999"]), far_codes(["18", "60", "88", "99"])
    ([8888.0, 9999.0], [])
    """
    codes = {float(text) for text in values if _CODE.fullmatch(text)}
    if not codes:
        return []
    ordinary = [text for text in values if not _CODE.fullmatch(text)]
    numbers = {float(number) for text in ordinary for number in _NUMBER.findall(text)}
    if len(ordinary) < 2:  # -1 beside 1 is one of two groups.
        return []
    if not numbers:
        return sorted(codes)
    lowest = min(numbers)
    highest = max(numbers)
    span = highest - lowest
    # Among numbers that count from 1 or more, such as ages, any negative one is out of place.
    return sorted(
        code for code in codes if code > highest + span or code < lowest - span or code < 0 < lowest
    )


def find_unrecorded(column: str, values: Collection[str], codes: Collection[float]) -> set[str]:
    """Those of a column's values that say "not recorded", or are one of its far `codes`."""
    coded = {text for text in values if _CODE.fullmatch(text) and float(text) in codes}
    return coded | {text for text in values if says_unrecorded(text, column, values)}
