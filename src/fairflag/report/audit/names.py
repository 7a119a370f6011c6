"""What to call an audit's columns, values and groups, in the user's own words."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from fairflag.auditing.estimates import Estimate
from fairflag.auditing.result import AuditResult
from fairflag.columns.attribute import Attribute
from fairflag.report.vocabulary import words_for
from fairflag.report.wording import (
    RARE,
    ValuesByName,
    capitalised,
    describe_group,
    describe_values,
    text_of,
)
from fairflag.text import listed

MOST_OTHERS_NAMED = 2  # If the rest of an attribute has more values, it is "everyone else".


class SideNames(NamedTuple):
    """The two sides of a comparison, and the `column` that they are values of, if it is one."""

    own: str
    other: str
    column: str = ""


class GroupNames:
    """Users' codes are set beside their column's name, and never bent into a sentence.

    Attributes
    ----------
    rest
        "everyone else", or its like where the rows are not people.
    alike
        What the controls hold equal, such as "the same borough".
    """

    def __init__(self, result: AuditResult) -> None:
        cells = result.cells
        self._naming = cells.naming
        self._words = words_for(cells)
        self._hide_under = result.hide_under
        self._attributes = {attribute.name: attribute for attribute in cells.attributes}
        self._rare = {
            name: {each.value for each in values if each.rows < result.hide_under}
            for name, values in result.attributes.items()
        }
        self._labelled = [self._with_labels(attribute) for attribute in cells.attributes]
        self.rest = f"all other {self._words.people}" if cells.naming.row_word else "everyone else"
        # People who share a range of a control are only alike in it.
        ranged = [control.name for control in cells.controls if control.ordered]
        exact = [name for name in cells.design.controls if name not in ranged]
        kinds = {"the same": exact, "similar": ranged}
        self.alike = ", and ".join(
            f"{kind} {self.columns(kinds[kind])}" for kind in kinds if kinds[kind]
        )

    def column(self, name: str) -> str:
        return text_of(self._naming.column(name))

    def columns(self, names: Iterable[str], last: str = "and") -> str:
        return listed(map(self.column, names), last, most=5)

    def value(self, column: str, value: str | None) -> str:
        [label] = self._values(column, [value])
        return text_of(label)

    def conditions(self, group: ValuesByName, most: int | None = 5) -> str:
        """A group as it follows "where", such as "sex is F and age is under 25"."""
        return describe_group(self._named(group), False, self._labelled, most=most)

    def group(self, group: ValuesByName, most: int | None = 5) -> str:
        """A group as a label, such as "sex: F and age: under 25"."""
        allowed = describe_values(self._named(group), self._labelled, most)
        conditions = [f"{text_of(name)}: {values}" for name, values in allowed.items()]
        has_lists = any(len(values) > 1 for values in group.values())
        return "; ".join(conditions) if has_lists else listed(conditions, most=None)

    def sides(self, comparison: Estimate, most: int | None = 5) -> SideNames:
        """The group, and those that it is compared with."""
        if self._is_too_small(comparison):
            return SideNames("a group that is not named", self.rest)
        if comparison.excepted:
            return SideNames(self.rest, self.group(comparison.group, most))
        if len(comparison.group) > 1:
            other = self.group(comparison.against, most) if comparison.against else self.rest
            return SideNames(self.group(comparison.group, most), other)

        [name] = comparison.group
        own = self._allowed(name, comparison.group[name], most)
        if comparison.against:
            if name not in comparison.against:
                return SideNames(own, self.group(comparison.against, most), self.column(name))
            other = self._allowed(name, comparison.against[name], most)
            return SideNames(own, other, self.column(name))
        others = self._few_others(name, comparison.group[name])
        if not others:
            return SideNames(own, self.rest, self.column(name))
        if len(comparison.group[name]) > MOST_OTHERS_NAMED and not self._attributes[name].ordered:
            own = "all other values"
        return SideNames(own, self._allowed(name, others, most), self.column(name))

    def heading(self, comparison: Estimate, most: int | None = 5) -> str:
        """A comparison's name, such as "Race: Black, compared with White"."""
        own, other, column = self.sides(comparison, most)
        subject = f"{column}: {own}" if column else own
        return capitalised(f"{subject}, compared with {other}{self.place(comparison)}")

    def place(self, comparison: Estimate) -> str:
        """The stratum that a comparison is limited to, if any, as the end of a phrase."""
        if not comparison.within or self._is_too_small(comparison):
            return ""
        stratum = {name: [value] for name, value in comparison.within.items()}
        return f", where {self.conditions(stratum)}"

    def _is_too_small(self, comparison: Estimate) -> bool:
        return min(comparison.rows, comparison.other_rows or self._hide_under) < self._hide_under

    def _few_others(self, name: str, values: Iterable[str | None]) -> list[str | None]:
        """The attribute's other values, if they are few, real and large enough to name."""
        attribute = self._attributes[name]
        own = set(values)
        others = [value for value in attribute.values if value not in own]
        are_few = len(others) <= min(MOST_OTHERS_NAMED, len(own))
        are_real = all(map(attribute.is_recorded, others))
        return others if are_few and are_real and self._rare[name].isdisjoint(others) else []

    def _allowed(self, name: str, values: Iterable[str | None], most: int | None) -> str:
        [text] = describe_values(self._named({name: list(values)}), self._labelled, most).values()
        return text

    def _named(self, group: ValuesByName) -> ValuesByName:
        return {self._naming.column(name): self._values(name, group[name]) for name in group}

    def _values(self, name: str, values: Iterable[str | None]) -> tuple[str | None, ...]:
        """The values' labels. A range and a blank give nobody away, but a rare value may."""
        values = tuple(values)
        labels = self._naming.values(name, values)
        if not self._rare.get(name):
            return labels
        attribute = self._attributes[name]
        harmless = {None, *attribute.values[: attribute.ordered]}
        return tuple(
            RARE if value in self._rare[name] and value not in harmless else label
            for value, label in zip(values, labels, strict=True)
        )

    def _with_labels(self, attribute: Attribute) -> Attribute:
        """Ranges that have labels of their own can no longer be joined."""
        values = self._values(attribute.name, attribute.values)
        ranges = attribute.ordered
        if values[:ranges] != attribute.values[:ranges]:
            ranges = 0
        name = self._naming.column(attribute.name)
        return replace(attribute, name=name, values=values, ordered=ranges)
