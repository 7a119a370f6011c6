"""Match the descriptors and values that users name to the attributes of a table."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fairflag.cells import Cells
from fairflag.columns.attribute import Attribute
from fairflag.columns.spelling import find_value
from fairflag.descriptors.results.descriptor import DescriptorResult
from fairflag.descriptors.terms import JOINT, Descriptor, Term
from fairflag.errors import InputError
from fairflag.text import MISSING, as_text, listed


def read_exclusions(exclude: Any, cells: Cells) -> list[Descriptor]:
    """Turn what `find_descriptor` accepts as `exclude` into descriptors of these cells."""
    is_one = isinstance(exclude, str | Mapping) or not isinstance(exclude, Iterable)
    items = [] if exclude is None else [exclude] if is_one or _is_pair(exclude) else exclude
    descriptors = (read_descriptor(item, cells) for item in items)
    return [descriptor for descriptor in descriptors if descriptor]


def read_descriptor(item: Any, cells: Cells) -> Descriptor:
    """Match a descriptor, a result, a mapping, a pair or ``attribute=value`` to the cells."""
    if isinstance(item, DescriptorResult):
        item = item.descriptor or Descriptor(())
    if isinstance(item, Descriptor):
        item = item.to_dict()
    if _is_pair(item):
        name, value = item
        item = {name: [value] if JOINT in name else value}
    if isinstance(item, Mapping):
        pairs = [
            (str(key), value)
            for key, values in item.items()
            for value in (values if isinstance(values, list | tuple | set) else [values])
        ]
    elif isinstance(item, str) and "=" in item:
        pairs = [_split(item, cells)]
    else:
        raise InputError(
            f"--exclude takes attribute=value, such as sex=Male, or an earlier descriptor. "
            f"Got {item!r}."
        )
    return Descriptor(tuple(dict.fromkeys(_term(*pair, cells) for pair in pairs)))


def _is_pair(item: Any) -> bool:
    name = item[0] if isinstance(item, tuple) and len(item) == 2 else None
    return isinstance(name, str) and "=" not in name


def _split(text: str, cells: Cells) -> tuple[str, str]:
    """Split at the sign that follows an attribute's name, since either side may hold one too."""
    signs = [at for at, character in enumerate(text) if character == "="]
    at = next((at for at in reversed(signs) if _attributes([text[:at]], 1, cells)), signs[0])
    return text[:at], text[at + 1 :]


def _term(key: str, value: Any, cells: Cells) -> Term:
    values = value if isinstance(value, list | tuple) else [value]
    if not (attributes := _attributes(key.split(JOINT), len(values), cells)):
        known = listed((attribute.name for attribute in cells.attributes), most=20)
        raise InputError(f"Cannot exclude by {key!r}: the protected attributes are {known}.")
    return Term(tuple(each.name for each in attributes), tuple(map(_value, attributes, values)))


def _attributes(pieces: Sequence[str], count: int, cells: Cells) -> list[Attribute]:
    """The `count` attributes behind a joined key. A name that holds " & " arrives in pieces."""
    if count == 1:
        at = find_value(JOINT.join(pieces), [attribute.name for attribute in cells.attributes])
        return [] if at is None else [cells.attributes[at]]
    for cut in range(1, len(pieces)):
        first = _attributes(pieces[:cut], 1, cells)
        if first and (rest := _attributes(pieces[cut:], count - 1, cells)):
            return first + rest
    return []


def _value(attribute: Attribute, value: Any) -> str | None:
    if (code := find_value(value, attribute.values)) is None:
        wanted, *known = (as_text(each) or MISSING for each in (value, *attribute.values))
        raise InputError(
            f"Cannot exclude {attribute.name}={wanted}: its values are {listed(known, most=20)}."
        )
    return attribute.values[code]
