"""A comparison as its readers may see it: in the user's own words, and without small groups."""

import math

from fairflag.metrics import FairnessEstimate
from fairflag.modelling.comparing.result import Comparison, GainAndCost, MethodResult
from fairflag.naming import Naming
from fairflag.report import figures
from fairflag.report.figures import NOT_AVAILABLE, Figure
from fairflag.report.privacy.methods import method_disclosure
from fairflag.report.wording import text_of
from fairflag.settings.auditing import NamingSettings

WITHHELD = "hidden"


def measure_text(value: float, places: int = 2) -> str:
    """A measure from 0 to 1, which reads 1 only if it is perfect."""
    shown = value if value == 1 else min(value, 1 - 10**-places)
    return Figure(figures.decimal(shown, places), value)


def whole_percent(share: float) -> str:
    return Figure(f"{share:z.0%}", share)


class ComparisonView:
    """What every part of the report asks before it shows a name or a figure.

    Attributes
    ----------
    leader
        The method that page one is about: the one recommended, or else the nearest to that.
    """

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.base, *self.others = comparison.methods
        self.shown = method_disclosure(comparison)
        settings = comparison.reading.settings
        self.confidence = settings["confidence"]
        words = {name: settings[name] for name in NamingSettings.declared if name in settings}
        self.naming = Naming(**words)
        self.people = self.naming.row_word or "people"
        self.flagged = self.naming.flag_word or "flagged"
        self.leader = self._leader()

    def title(self, method: MethodResult) -> str:
        """A method's name, in which an existing column goes by the user's label for it."""
        for column in self.existing:
            if method.title == column or method.title.startswith(f"{column}, "):
                return text_of(self.naming.column(column) + method.title.removeprefix(column))
        return text_of(method.title)

    def column(self, name: str) -> str:
        return text_of(self.naming.column(name))

    def value(self, column: str, value: str | None) -> str:
        [label] = self.naming.values(column, [value])
        return text_of(label)

    @property
    def existing(self) -> list[str]:
        """The scores and flags that the table already held."""
        settings = self.comparison.reading.settings
        return [*settings.get("score", ()), *settings.get("flag", ())]

    def estimate(
        self, method: MethodResult, division: str | None = None
    ) -> FairnessEstimate | None:
        """A method's Fairness, if it is known and may be shown."""
        found = method.fairness if division is None else method.fairness_by[division]
        is_shown = not math.isnan(found.value) and self.shown.shows_fairness(method, division)
        return found if is_shown else None

    def fairness(self, method: MethodResult, division: str | None = None) -> str:
        found = self.estimate(method, division)
        if found:
            return measure_text(found.value)
        is_unknown = math.isnan(method.fairness_by.get(division or "", method.fairness).value)
        return NOT_AVAILABLE if is_unknown else WITHHELD

    def fairness_range(self, method: MethodResult, division: str | None = None) -> str:
        found = self.estimate(method, division)
        return figures.span(found.low, found.high, ()) if found else self.fairness(method, division)

    def total(self, text: str) -> str:
        """A figure over everyone, which beside the large groups' could give a small one's."""
        return text if self.shown.shows_total else WITHHELD

    def shows_gain(self, method: MethodResult) -> bool:
        return bool(self.estimate(method) and self.estimate(self.base))

    def cost_range(self, change: GainAndCost) -> str:
        text = f"{whole_percent(change.cost_low)} to {whole_percent(change.cost_high)}"
        return self.total(Figure(text, low=change.cost_low, high=change.cost_high))

    def _leader(self) -> MethodResult | None:
        if self.comparison.recommended:
            return self.comparison[self.comparison.recommended]
        measured = [method for method in self.others if not math.isnan(method.fairness.value)]

        def promise(method: MethodResult) -> tuple[bool, float]:
            is_close = method.change is not None and method.change.verdict == "too close to call"
            return is_close, method.fairness.value

        return max(measured, key=promise, default=None)
