"""Make a command's options from the declarations of its settings."""

import functools
from collections.abc import Callable
from typing import Any

import click

from fairflag.cli.feedback import print_json
from fairflag.errors import InputError, needs_answers
from fairflag.io.output import run_inputs
from fairflag.settings.answers import keeping
from fairflag.settings.commands import COMMANDS
from fairflag.settings.declaring import Setting, Settings
from fairflag.settings.kinds import FilePath, Switch
from fairflag.settings.spelling import option_name, with_options

Files = str | list[str]


def declared_options(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command ``FILE...``, the options of its name in `COMMANDS`, and ``--config``.

    The function is called with the files, the library's keywords as a dict, its checked outputs,
    and then any arguments of its own.
    """
    name = function.__name__.replace("_", "-")
    command = COMMANDS[name]

    @functools.wraps(function)
    def run(file: tuple[str, ...], config: str | None, **parsed: Any) -> None:
        note_inputs(*file)
        arguments = {key: value for key, value in parsed.items() if key not in command.declared}
        values = _gather(name, parsed, config)
        outputs = {key: values.pop(key) for key in command.outputs.declared if key in values}
        files = file[0] if len(file) == 1 else list(file)
        checked = command.outputs(**outputs)
        try:
            function(files, values, checked, **arguments)
        except InputError as error:
            if not error.questions:
                raise
            from_file = {key: value for key, value in values.items() if not parsed[key]}
            questions = [keeping(from_file, question) for question in error.questions]
            if outputs.get("json"):
                print_json({"questions": [question.to_dict() for question in questions]})
            raise needs_answers(questions) from None

    decorators = [
        click.argument("file", metavar="FILE...", nargs=-1, required=True),
        *map(_option, command.declared.values()),
        click.option(
            "--config",
            metavar="FILE.toml",
            help="Read any of these options from a file. The command line wins.",
        ),
    ]
    for decorator in reversed(decorators):
        run = decorator(run)
    return run


def output_options(outputs: type[Settings]) -> Callable[[Any], Any]:
    """Give a command the options of some outputs, as keywords of the same names."""

    def decorate(function: Any) -> Any:
        for setting in reversed(list(outputs.declared.values())):
            function = _option(setting)(function)
        return function

    return decorate


def note_inputs(*paths: str) -> None:
    """Keep everything that this run writes from replacing these files."""
    run_inputs.set((*run_inputs.get(), *paths))


def _option(setting: Setting[Any, Any]) -> Callable[[Any], Any]:
    """Click only collects the text. The setting itself reads and checks it."""
    name = option_name(setting.name)
    help = with_options(setting.help)
    if isinstance(setting, Switch):
        spelling = f"{name}/--no-{name[2:]}" if setting.on_in_commands else name
        return click.option(spelling, is_flag=True, default=None, help=help)
    if setting.default not in (None, (), {}):
        help += f"  [default: {setting.default}]"
    elif setting.repeats and setting.takes not in ("COLUMNS", "NAMES"):
        help += " Repeat for several."
    spellings = [*setting.aliases, name, setting.name]
    return click.option(*spellings, metavar=setting.takes, multiple=setting.repeats, help=help)


def _gather(command: str, parsed: dict[str, Any], config: str | None) -> dict[str, Any]:
    """The value of each setting that was typed, or else given in the settings file."""
    declared = COMMANDS[command].declared
    values = {}
    for name, setting in declared.items():
        typed = parsed[name]
        if typed is None or typed == ():
            continue
        if isinstance(setting, Switch):
            values[name] = typed
        else:
            values[name] = setting.from_text(typed if setting.repeats else [typed])
    if config is not None:
        from fairflag.settings.files import overridden, read_settings

        note_inputs(config)
        values = overridden(read_settings(config, command), values, command)
    for name, setting in declared.items():
        if isinstance(setting, Switch) and setting.on_in_commands:
            values.setdefault(name, True)
        if isinstance(setting, FilePath) and setting.is_input and name in values:
            note_inputs(values[name])
    return values
