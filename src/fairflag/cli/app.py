"""`fairflag app`."""

import os

import click

HIGHEST_PORT = 65_535


@click.command()
@click.argument("file", metavar="[FILE]...", nargs=-1)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option(
    "--port",
    type=click.IntRange(0, HIGHEST_PORT),
    default=0,
    metavar="N",
    help="The port to listen on. By default it is any that is free.",
)
def app(file: tuple[str, ...], no_browser: bool, port: int) -> None:
    """Make an audit in your browser, with no programming.

    It runs on this computer alone, until you press Ctrl-C. A FILE that is named here is read where
    it lies, whatever its size. It may be a table, or a saved plan.
    """
    from fairflag.app.server import serve

    def announce(address: str) -> None:
        click.echo(address)
        click.echo("fairflag is running at that address. Press Ctrl-C to stop it.", err=True)

    serve(file, port, opens_browser=not no_browser, announce=announce)
    # Nothing is left to tidy, but a thread may still be compiling or auditing. Python's usual exit
    # would unload the libraries that it is running, which can crash.
    os._exit(0)
