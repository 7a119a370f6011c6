"""Which settings each command takes."""

from typing import Any, NamedTuple

from fairflag.settings import outputs
from fairflag.settings.auditing import AuditCommandSettings
from fairflag.settings.declaring import Setting, Settings
from fairflag.settings.descriptors import DescriptorSettings, FrontierSettings
from fairflag.settings.follow_ups import AuditScoreSettings, ExplainSettings, TrendSettings
from fairflag.settings.roles import Roles
from fairflag.settings.training import CompareSettings, FitSettings, ScoreSettings


class Command(NamedTuple):
    """The `keywords` of a command's function in the library, and its own `outputs`.

    The commands that `share_a_file` skip each other's keys in a settings file, so that one policy
    serves them all.
    """

    keywords: type[Settings]
    outputs: type[Settings]
    shares_a_file: bool = False

    @property
    def declared(self) -> dict[str, Setting[Any, Any]]:
        return {**self.keywords.declared, **self.outputs.declared}

    @property
    def gates(self) -> tuple[str, ...]:
        """The words that its `fail_on` takes, if it has one."""
        return tuple(getattr(self.outputs.declared.get("fail_on"), "choices", ()))


COMMANDS = {
    "audit": Command(AuditCommandSettings, outputs.AuditOutputs, shares_a_file=True),
    "audit-score": Command(AuditScoreSettings, outputs.AuditScoreOutputs, shares_a_file=True),
    "explain": Command(ExplainSettings, outputs.ReportOutputs, shares_a_file=True),
    "trend": Command(TrendSettings, outputs.TrendOutputs, shares_a_file=True),
    "descriptor": Command(DescriptorSettings, outputs.DescriptorOutputs, shares_a_file=True),
    "frontier": Command(FrontierSettings, outputs.FrontierOutputs, shares_a_file=True),
    "fit": Command(FitSettings, outputs.FitOutputs),
    "score": Command(ScoreSettings, outputs.ScoreOutputs),
    "compare": Command(CompareSettings, outputs.ReportOutputs),
    "init": Command(Roles, outputs.InitOutputs),
}
PART_COMMANDS = tuple(name for name in COMMANDS if name not in ("fit", "score", "init"))
"""Those that give a report, and so can be parts of a study."""


def find_setting(name: str) -> Setting[Any, Any]:
    """The declaration of a name, in the first command that takes it."""
    declarations = (command.declared for command in COMMANDS.values())
    return next(declared[name] for declared in declarations if name in declared)
