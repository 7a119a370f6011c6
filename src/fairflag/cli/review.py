"""`fairflag descriptor --review`: test, ask, exclude, and test again."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fairflag.cli.feedback import searching
from fairflag.cli.interview import choose, let_interrupts_through
from fairflag.cli.options import Files
from fairflag.io.output import check_destination
from fairflag.settings.outputs import DEFAULT_DECISIONS
from fairflag.settings.roles import Roles

if TYPE_CHECKING:
    from fairflag.descriptors.decisions import Judgement
    from fairflag.descriptors.terms import Descriptor


def run_review(files: Files, settings: dict[str, Any]) -> None:
    """Offer descriptors until one is a concern or none is left, saving each decision at once.

    Nothing is hidden, since a descriptor must be seen to be judged.
    """
    from fairflag.descriptors import find_descriptor
    from fairflag.descriptors.decisions import Decision, record_decision
    from fairflag.report.console import show
    from fairflag.report.descriptors.report import review_blocks, review_cautions
    from fairflag.tabulation.procedure import tabulate

    path = settings.pop("decisions", None) or DEFAULT_DECISIONS
    check_destination(path)
    roles = {name: settings.pop(name) for name in Roles.declared if name in settings}
    cells = tabulate(files, **roles)
    saved = 0
    while True:
        with searching():
            decisions = path if Path(path).exists() else None
            result = find_descriptor(cells, decisions=decisions, **settings)
        show(review_blocks(result, is_first=not saved))
        if not result.descriptor or (answer := _ask(result.descriptor)) is None:
            break
        judged, judgement, reason = answer
        decision = Decision(
            judged.to_dict(), judgement, reason, result.alpha, result.beta, cells.reading.digest
        )
        record_decision(path, decision)
        saved += 1
        if judgement == "concern":
            break
    show([review_cautions(result)])
    if saved:
        click.echo(
            f"\nSaved in {path}. Give it as --decisions to apply it to a later run.", err=True
        )


def _ask(descriptor: "Descriptor") -> "tuple[Descriptor, Judgement, str] | None":
    """What was judged, the judgement and its reason, or None to stop."""
    let_interrupts_through()
    one_term = ", harmless in one term (t)" if len(descriptor) > 1 else ""
    question = f"\nIs it harmless (h){one_term} or a concern (c)? Or quit (q)"
    words = ["harmless", *(["term"] if one_term else []), "concern", "quit"]
    choices = click.Choice([word[0] for word in words] + words, case_sensitive=False)
    try:
        letter = click.prompt(question, type=choices, show_choices=False)[0]
        if letter == "q":
            return None
        judged = _one_term(descriptor) if letter == "t" else descriptor
        reason = click.prompt("Why? (optional)", default="", show_default=False)
    except click.Abort:  # Ctrl-C, or the end of the input.
        click.echo()
        return None
    return judged, "concern" if letter == "c" else "harmless", reason


def _one_term(descriptor: "Descriptor") -> "Descriptor":
    terms = [replace(descriptor, terms=(term,)) for term in descriptor.terms]
    return terms[choose("Which is harmless?", list(map(str, terms)))]
