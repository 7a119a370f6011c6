"""`fairflag descriptor --review`: test, ask, exclude, and test again."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fairflag.cli.feedback import searching
from fairflag.output import check_destination
from fairflag.tables import RoleOptions

if TYPE_CHECKING:
    from fairflag.descriptors.decisions import Judgement

DEFAULT_DECISIONS = "fairflag-decisions.json"
_JUDGEMENTS: dict[str, "Judgement"] = {"h": "harmless", "c": "concern"}


def run_review(file: str, settings: dict[str, Any]) -> None:
    """Offer descriptors until one is a concern or none is left, saving each decision at once."""
    from fairflag.descriptors import find_descriptor, printing
    from fairflag.descriptors.decisions import Decision, record_decision
    from fairflag.report.console import show
    from fairflag.tables import tabulate

    path = settings.pop("decisions") or DEFAULT_DECISIONS
    check_destination(path, [file])
    roles = {name: settings.pop(name) for name in RoleOptions.__annotations__ if name in settings}
    cells, saved = tabulate(file, **roles), 0
    while True:
        with searching():
            decisions = path if Path(path).exists() else None
            result = find_descriptor(cells, decisions=decisions, **settings)
        if saved:  # The exclusions and notes have been seen.
            show(printing.outcome(result))
        else:
            show([*printing.opening(result), *printing.answer(result)])
        if not result.descriptor or (answer := _ask()) is None:
            break
        judgement, reason = answer
        setting = result.alpha, result.beta, cells.reading.digest
        record_decision(path, Decision(result.descriptor.to_dict(), judgement, reason, *setting))
        saved += 1
        if judgement == "concern":
            break
    show(printing.cautions(result))
    if saved:
        click.echo(
            f"\nSaved in {path}. Give it as --decisions to apply it to a later run.", err=True
        )


def _ask() -> "tuple[Judgement, str] | None":
    """The judgement and its reason, or None to stop."""
    question = "\nIs it harmless (h) or a concern (c)? Or quit (q)"
    choices = click.Choice([*_JUDGEMENTS, *_JUDGEMENTS.values(), "q", "quit"], case_sensitive=False)
    try:
        judgement = _JUDGEMENTS.get(click.prompt(question, type=choices, show_choices=False)[0])
        if judgement is None:
            return None
        return judgement, click.prompt("Why? (optional)", default="", show_default=False)
    except click.Abort:  # Ctrl-C, or the end of the input.
        return None
