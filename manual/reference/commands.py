"""The page of commands, from their own help."""

import inspect
from collections.abc import Iterator

import click

from fairflag.cli import main
from fairflag.settings.commands import COMMANDS
from fairflag.settings.spelling import option_name
from manual.reference.markdown import code_block, link, listed, literal, paragraph, table


def commands_page() -> Iterator[str]:
    yield "# Commands"
    root = click.Context(main, info_name="fairflag")
    commands = {name: main.get_command(root, name) for name in main.list_commands(root)}
    summaries = [
        (link(name), command.get_short_help_str(200)) for name, command in commands.items()
    ]
    yield table(["Command", "What it does"], summaries)
    for name, command in commands.items():
        yield f"## {name}"
        arguments = command.collect_usage_pieces(click.Context(command, root, name))
        yield f"`fairflag {name} {' '.join(arguments)}`"
        yield from _help(command)
        yield from _options(name, command)


def _help(command: click.Command) -> Iterator[str]:
    for text in inspect.cleandoc(command.help).split("\n\n"):
        # Click's mark for lines that must not be wrapped, which here are always examples.
        if text.startswith("\b\n"):
            yield code_block("sh", text.removeprefix("\b\n"))
        else:
            yield paragraph(literal(text))


def _options(name: str, command: click.Command) -> Iterator[str]:
    """Links to the settings that it takes, and then the options that are no setting."""
    declared = COMMANDS[name].declared if name in COMMANDS else {}
    if declared:
        yield paragraph(_settings_sentence(name))
    own = [
        (f"`{', '.join(option.opts)}`", literal(option.help or ""))
        for option in command.params
        if isinstance(option, click.Option) and option.name not in {*declared, "config"}
    ]
    yield table(["Option", "Meaning"], own)


def _settings_sentence(name: str) -> str:
    """A command that takes most of the audit's settings lists only how it differs."""
    own = set(COMMANDS[name].declared)
    audit = set(COMMANDS["audit"].declared)
    if name == "audit" or len(audit - own) > len(audit) / 3:
        return f"It takes {_links(own)}."
    sentence = f"It takes the settings of {link('audit')}"
    if audit - own:
        sentence += f", except {_links(audit - own)}"
    if own - audit:
        sentence += f". It also takes {_links(own - audit)}"
    return f"{sentence}."


def _links(settings: set[str]) -> str:
    links = [link(setting, "settings", option_name(setting)) for setting in sorted(settings)]
    return listed(links, "and")
