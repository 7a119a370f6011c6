"""`fairflag descriptor`."""

from typing import Any

import click

import fairflag
from fairflag.cli.frontier import print_descriptors
from fairflag.cli.options import Files, declared_options
from fairflag.cli.review import run_review
from fairflag.errors import InputError
from fairflag.settings.outputs import DescriptorOutputs


@click.command()
@declared_options
def descriptor(files: Files, keywords: dict[str, Any], outputs: DescriptorOutputs) -> None:
    """Find an OR of protected values that describes the flagged.

    It must cover all but beta of the flagged people, and at most alpha of the others.

    \b
    fairflag descriptor alerts.csv --protected sex,race --flag alert --alpha 100 --beta 20%
    fairflag descriptor alerts.csv --protected sex,race --flag alert --preset outlier-normal
    """
    if not outputs.review:
        print_descriptors(fairflag.find_descriptor, files, keywords, outputs)
    elif outputs.json or files == "-":
        raise InputError(
            "--review asks questions in the terminal, so it cannot go with --json or read "
            "standard input. Review first, then pass its file as --decisions."
        )
    else:
        run_review(files, keywords)
    if keywords.get("export"):
        click.echo(f"Wrote {keywords['export']}", err=True)
