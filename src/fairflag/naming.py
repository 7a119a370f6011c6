"""The user's own words for a report. No figure depends on them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from fairflag.text import MISSING, fold


@dataclass(frozen=True, eq=False)
class Naming:
    """The values of `NamingSettings`. The labels' keys are folded."""

    title: str = ""
    flag_word: str = ""
    row_word: str = ""
    column_labels: Mapping[str, str] = field(default_factory=dict)
    value_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def column(self, name: str) -> str:
        """What to call a column."""
        return self.column_labels.get(fold(name), name)

    def values(self, name: str, values: Iterable[str | None]) -> tuple[str | None, ...]:
        """What to call some of a column's values."""
        labels = self.value_labels.get(fold(name))
        if not labels:
            return tuple(values)
        return tuple(labels.get(fold(value or MISSING), value) for value in values)
