"""The page of settings, from their declarations."""

from collections import defaultdict
from collections.abc import Iterator

from fairflag.errors import Mention, spell
from fairflag.settings.commands import COMMANDS
from fairflag.settings.declaring import Setting
from fairflag.settings.kinds import Switch
from fairflag.settings.spelling import as_option, option_name
from manual.reference.markdown import link, listed, literal, paragraph

OPENING = """Each setting has one name. In Python it is a keyword, such as `min_group=20`. On the
command line it is an option, `--min-group 20`. In a [settings file](../inputs.md#the-settings-file)
it is a key, `min_group = 20`. A setting that says what to do with a result, such as `report`, is a
method of the result in Python."""


def settings_page() -> Iterator[str]:
    yield "# Settings"
    yield paragraph(OPENING)
    # One name can be declared again, where it means something else to another command.
    takers = defaultdict(lambda: defaultdict(list))
    for command_name, command in COMMANDS.items():
        for name, setting in command.declared.items():
            takers[name][setting].append(command_name)
    for name in sorted(takers):
        yield f"## {name}"
        for setting, commands in takers[name].items():
            yield paragraph(f"{_spellings(setting)} in {listed(commands, 'and')}.")
            yield paragraph(" ".join([_help(setting), *_rules(setting, commands[0])]))


def _spellings(setting: Setting) -> str:
    options = [option_name(setting.name), *setting.aliases]
    if isinstance(setting, Switch) and setting.on_in_commands:
        options.append(option_name(f"no_{setting.name}"))
    return " or ".join(f"`{option} {setting.takes}".strip() + "`" for option in options)


def _help(setting: Setting) -> str:
    def as_link(mentioned: Mention) -> str:
        if mentioned.value is None:
            return link(mentioned.name)
        return f"`{as_option(mentioned)}`"

    return spell(literal(setting.help), as_link)


def _rules(setting: Setting, command: str) -> Iterator[str]:
    """Its default, and how it goes with the other settings of a command."""
    if setting.required:
        yield "It is required."
    elif setting.default not in (None, (), {}) and not isinstance(setting, Switch):
        yield f"The default is `{setting.default}`."
    if setting.repeats and setting.takes not in ("COLUMNS", "NAMES"):
        yield "Repeat it for several."
    needed = [link(name) for name in (setting.needs, setting.or_needs) if name]
    if needed:
        yield f"It needs {' or '.join(needed)}."
    keywords = COMMANDS[command].keywords
    if setting.name in keywords.declared and keywords.conflicts_of(setting.name):
        conflicts = [link(name) for name in keywords.conflicts_of(setting.name)]
        yield f"It cannot go with {listed(conflicts, 'or')}."
