"""`fairflag descriptor`."""

from typing import Any

import click

import fairflag
from fairflag.cli.frontier import search, search_options
from fairflag.cli.options import role_options
from fairflag.cli.review import DEFAULT_DECISIONS, run_review
from fairflag.errors import InputError


@click.command()
@role_options
@click.option(
    "--alpha",
    metavar="N|P%",
    help="The most unflagged people to cover: a count, or a percentage of the flagged. Default 0.",
)
@click.option("--beta", metavar="N|P%", help="The most flagged people to miss. Default 0.")
@click.option(
    "--preset",
    metavar="NAME",
    help="A setting from Davidson and Ravi: vod, outlier-normal, outlier-population, "
    "subset-outlier-normal or subset-outlier-population (with --beta), or disparate-impact "
    "(with --alpha).",
)
@click.option(
    "--objective",
    type=click.Choice(["min", "max", "any"]),
    default="min",
    help="The fewest terms (the default), the most, or any descriptor.",
)
@click.option(
    "--exclude",
    metavar="COLUMN=VALUE",
    multiple=True,
    help="A value judged harmless, not to be offered. Repeat for several.",
)
@click.option("--review", is_flag=True, help="Show one descriptor at a time, and ask about each.")
@click.option(
    "--decisions",
    metavar="FILE",
    help=f"Exclude what a review judged harmless. --review adds to it, or to {DEFAULT_DECISIONS}.",
)
@click.option(
    "--solver",
    type=click.Choice(["search", "ilp"]),
    default="search",
    help="`ilp` solves the paper's integer program with CP-SAT instead.",
)
@click.option("--export", metavar="FILE", help="Write that program as an .lp or .mps file.")
@search_options
def descriptor(file: str, review: bool, json: bool, min_group: int, **settings: Any) -> None:
    """Find an OR of protected values that describes the flagged.

    It must cover all but beta of the flagged people, and at most alpha of the others.

    \b
    fairflag descriptor alerts.csv --protected sex,race --flag alert --alpha 100 --beta 20%
    fairflag descriptor alerts.csv --protected sex,race --flag alert --preset outlier-normal
    """
    if not review:
        search(fairflag.find_descriptor, file, json, min_group, **settings)
    elif json or file == "-":
        raise InputError(
            "--review asks questions in the terminal, so it cannot go with --json or read "
            "standard input. Review first, then pass its file as --decisions."
        )
    else:
        run_review(file, settings)
    if settings["export"]:
        click.echo(f"Wrote {settings['export']}", err=True)
