"""Tell columns that name people, cases or places from those that measure or classify them."""

import re

import polars as pl

FEW_VALUES = 20  # A table of so many values can still be read, so they are kept apart.
NEARLY_ALL = 0.9  # An identifier repeats a little where some people have a second row.
OLDEST = 120  # Up to here, a run of whole numbers may be ages.
# Assigned numbers hardly ever repeat, and from a million up they have one length.
UNIQUE_SHARE = 0.99
LEAST_LONG_NUMBER = 1_000_000

Span = tuple[float, float]

# Each pattern is searched for in a column's name, written as lower-case words.
_OWNERS = "account|case|claim|client|cust|customer|member|order|person|policy|row|transaction|user"
_IDENTIFIER = re.compile(
    rf"^id |\b(({_OWNERS})?id|[gu]uid|key|ref|reference|no|nr|number|name|index"
    r"|iban|ssn|bsn|email|phone|address)$"
)
_CODE = re.compile(r"\b(id|code|zip|zipcode|postcode|plz|mcc)$")


def words_of(name: str) -> str:
    """A column's name as lower-case words.

    >>> words_of("ClaimID"), words_of("policy_no.")
    ('claim id', 'policy no')
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def named_as_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.search(words_of(name)))


def named_as_code(name: str) -> bool:
    return bool(_CODE.search(words_of(name)))


def is_identifier(name: str, values: int, people: int, span: Span | None = None) -> bool:
    """Whether nearly everybody has a value of their own, and it is no amount.

    Amounts differ on every row too. So whole numbers, whose least and greatest are the `span`,
    must also look assigned: consecutive, long and of one length, or under a name such as ``id``.
    """
    if values <= FEW_VALUES or values < NEARLY_ALL * people:
        return False
    if span is None or named_as_identifier(name):
        return True
    low, high = span
    are_consecutive = people > OLDEST and high - low < 2 * people
    are_of_one_length = low >= LEAST_LONG_NUMBER and high < 10 * low
    return values >= UNIQUE_SHARE * people and (are_consecutive or are_of_one_length)


def holds_padded_codes(name: str, texts: pl.Series) -> bool:
    """Whether leading zeros, as in 02134, mark these as codes. Padded ages are still numbers.

    >>> [holds_padded_codes("x", pl.Series(texts)) for texts in (["01", "95"], ["018", "079"])]
    [True, False]
    """
    digits = texts.alias("texts").str.strip_chars()
    if not digits.str.contains("^0[0-9]+$").any():
        return False
    numbers = digits.cast(pl.Int64, strict=False)
    like_ages = numbers.is_between(10, OLDEST).all() and not named_as_code(name)
    return not (like_ages or "age" in words_of(name).split())
