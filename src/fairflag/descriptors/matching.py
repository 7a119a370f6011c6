"""Match the descriptors and values that users name to the attributes of a table."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fairflag.cells import Cells
from fairflag.columns.attribute import Attribute
from fairflag.columns.spelling import find_value
from fairflag.descriptors.results.descriptor import DescriptorResult
from fairflag.descriptors.terms import AND_SIGN, Descriptor, Term
from fairflag.errors import InputError, mention
from fairflag.text import MISSING, as_text, listed

_MOST_LISTED_IN_ERROR = 20


def read_exclusions(exclude: Any, cells: Cells) -> list[Descriptor]:
    """Turn what `find_descriptor` accepts as `exclude` into descriptors of these cells."""
    if exclude is None:
        return []
    is_several = isinstance(exclude, Iterable) and not isinstance(exclude, str | Mapping)
    items = exclude if is_several and not _is_name_and_value(exclude) else [exclude]
    descriptors = (read_descriptor(item, cells) for item in items)
    return [descriptor for descriptor in descriptors if descriptor]


def read_descriptor(item: Any, cells: Cells) -> Descriptor:
    """Match a descriptor, a result, a mapping, a pair or ``attribute=value`` to the cells."""
    terms = (_match_term(key, value, cells) for key, value in _keys_and_values(item, cells))
    return Descriptor(tuple(dict.fromkeys(terms)))


def _keys_and_values(item: Any, cells: Cells) -> list[tuple[str, Any]]:
    """A key and a value for each term. Those of a crossed term are joined names, and a list."""
    if isinstance(item, DescriptorResult):
        item = item.descriptor or Descriptor(())
    if isinstance(item, Descriptor):
        item = item.to_dict()
    if _is_name_and_value(item):
        name, value = item
        item = {name: [value] if AND_SIGN in name else value}

    if isinstance(item, Mapping):
        pairs = []
        for key, values in item.items():
            several = values if isinstance(values, list | tuple | set) else [values]
            pairs += [(str(key), value) for value in several]
        return pairs
    if isinstance(item, str) and "=" in item:
        return [_split_at_equals(item, cells)]
    raise InputError(
        f"{mention('exclude')} takes attribute=value, such as sex=Male, or an earlier descriptor. "
        f"Got {item!r}."
    )


def _is_name_and_value(item: Any) -> bool:
    """Whether it is like ``("sex", "F")``, and not two exclusions like ``("sex=F", "job=a")``."""
    if not isinstance(item, tuple) or len(item) != 2:
        return False
    return isinstance(item[0], str) and "=" not in item[0]


def _split_at_equals(text: str, cells: Cells) -> tuple[str, str]:
    """Split at the sign that follows an attribute's name, since either side may hold one too."""
    signs = [place for place, character in enumerate(text) if character == "="]
    after_a_name = [place for place in signs if _match_attributes([text[:place]], 1, cells)]
    place = after_a_name[-1] if after_a_name else signs[0]
    return text[:place], text[place + 1 :]


def _match_term(key: str, value: Any, cells: Cells) -> Term:
    values = value if isinstance(value, list | tuple) else [value]
    attributes = _match_attributes(key.split(AND_SIGN), len(values), cells)
    if not attributes:
        known = listed((each.name for each in cells.attributes), most=_MOST_LISTED_IN_ERROR)
        raise InputError(f"Cannot exclude by {key!r}: the protected attributes are {known}.")
    names = tuple(attribute.name for attribute in attributes)
    return Term(names, tuple(map(_match_value, attributes, values)))


def _match_attributes(pieces: Sequence[str], count: int, cells: Cells) -> list[Attribute]:
    """The `count` attributes behind a joined key. A name that holds " & " arrives in pieces."""
    if count == 1:
        names = [attribute.name for attribute in cells.attributes]
        place = find_value(AND_SIGN.join(pieces), names)
        return [] if place is None else [cells.attributes[place]]
    for cut in range(1, len(pieces)):
        first = _match_attributes(pieces[:cut], 1, cells)
        rest = _match_attributes(pieces[cut:], count - 1, cells) if first else []
        if rest:
            return first + rest
    return []


def _match_value(attribute: Attribute, value: Any) -> str | None:
    code = find_value(value, attribute.values)
    if code is None:
        wanted = as_text(value) or MISSING
        values = [as_text(each) or MISSING for each in attribute.values]
        known = listed(values, most=_MOST_LISTED_IN_ERROR)
        raise InputError(f"Cannot exclude {attribute.name}={wanted}: its values are {known}.")
    return attribute.values[code]
