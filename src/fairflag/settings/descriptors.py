"""The settings of Davidson and Ravi's tests."""

from fairflag.arguments import MIN_GROUP
from fairflag.errors import mention
from fairflag.settings.auditing import HidingSettings, SeedSettings, TabulateSettings
from fairflag.settings.kinds import FilePath, OneOf, Switch, Unchecked, WholeNumber

DEFAULT_BUDGET = 5_000_000_000  # It takes some seconds to run out.


class FrontierSettings(TabulateSettings, SeedSettings, HidingSettings):
    cross: WholeNumber[int] = WholeNumber(
        '2 also offers pairs of values, such as "male and married", as single terms.',
        least=1,
        default=1,
    )
    binary: Switch = Switch(
        "The paper's general form: each column holds 0 and 1, and only the 1 may be chosen."
    )
    chance: Switch = Switch(
        "Show what shuffled flags give too. A command does so unless told not to.",
        on_in_commands=True,
    )
    budget: WholeNumber[int] = WholeNumber(
        "Work allowed for the search, in visits of a cell.", least=0, default=DEFAULT_BUDGET
    )

    def recorded_hiding(self) -> dict[str, int]:
        """What a result records of the smallest group to show, where that is not the default."""
        smallest = self.hide_under or self.min_group
        return {} if smallest == MIN_GROUP else {"hide_under": smallest}


class DescriptorSettings(FrontierSettings):
    alpha: Unchecked = Unchecked(
        "The most unflagged people to cover: a count, or a percentage of the flagged, which is "
        "rounded down. It is 0 unless given.",
        takes="N|P%",
    )
    beta: Unchecked = Unchecked(
        "The most flagged people to miss: a count, or a percentage of them, which is rounded "
        "down. It is 0 unless given.",
        takes="N|P%",
    )
    preset: Unchecked = Unchecked(
        "A setting from Davidson and Ravi: vod, outlier-normal, outlier-population, "
        f"subset-outlier-normal or subset-outlier-population (with {mention('beta')}), or "
        f"disparate-impact (with {mention('alpha')}).",
        takes="NAME",
    )
    objective: OneOf = OneOf(
        "The descriptor with the fewest terms, the one with the most, or any one.",
        ("min", "max", "any"),
        default="min",
    )
    exclude: Unchecked = Unchecked(
        "Values such as sex=F that were judged harmless or, in Python, earlier results and "
        "descriptors. Their people are not offered again, in other words or with terms added.",
        takes="COLUMN=VALUE",
        repeats=True,
    )
    decisions: FilePath = FilePath("A review's file. What it holds as harmless is excluded too.")
    solver: OneOf = OneOf(
        "ilp solves the paper's integer program with CP-SAT, from the extra of that name.",
        ("search", "ilp"),
        default="search",
    )
    export: FilePath = FilePath("Write that program to an .lp or .mps file as well.")
