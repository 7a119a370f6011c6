"""One declaration gives a keyword, its docstring, an option and a key of the settings file."""

import ast
import inspect
import pickle
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

import fairflag
from fairflag.cli import main
from fairflag.errors import InputError, Mention, mention
from fairflag.modelling.methods import METHODS
from fairflag.settings.commands import COMMANDS
from fairflag.settings.spelling import as_option, option_name, with_options
from fairflag.text import quoted


@pytest.mark.parametrize("command", ["audit", "explain", "trend", "frontier", "compare"])
def test_a_functions_keywords_and_docstring_are_those_declared(command):
    function = getattr(fairflag, command)
    declared = COMMANDS[command].keywords.declared
    assert list(inspect.signature(function).parameters) == ["data", *declared]
    assert set(declared) <= set(function.__doc__.splitlines())
    assert "--" not in function.__doc__.replace("---", "").replace("--\n", "")


@pytest.mark.parametrize("command", COMMANDS)
def test_a_commands_help_has_every_setting(command):
    printed = CliRunner().invoke(main, [command, "--help"]).stdout
    assert all(option_name(name) in printed for name in COMMANDS[command].declared)
    assert "\ufdd0" not in printed


def test_the_help_lists_every_method():
    help = COMMANDS["compare"].declared["methods"].help
    assert set(METHODS) <= set(help.replace(",", " ").replace(";", " ").split())


def test_each_interface_spells_an_errors_settings():
    with pytest.raises(InputError) as raised:
        fairflag.audit("never opened.csv", protected="sex", score="risk")
    error = pickle.loads(pickle.dumps(raised.value))
    assert error.settings == ("score", "top", "threshold", "above")
    assert error.questions == ()
    assert str(error).startswith("`score` needs a cut: `top`")
    assert with_options(error.message).startswith("--score needs a cut: --top")


@pytest.mark.parametrize("condition", ["a!=b c", "a!=$HOME", 'a="b"', "a=it's", "a>=1", "a=`ls`"])
def test_a_suggested_option_survives_a_shell(condition):
    spelt = as_option(Mention("where", [condition]))
    assert shlex.split(spelt) == ["--where", condition]
    assert '"' not in spelt[:9] or not set(condition) & set("$`")


def test_a_users_text_cannot_pass_for_a_setting():
    assert InputError(f"It holds {quoted(mention('seed'))}.").settings == ()


def texts_in(path):
    """The strings of a module, but for its docstrings."""
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = [
        node for node in nodes if isinstance(node, ast.Constant) and node not in docstrings
    ]
    return [node.value for node in constants if isinstance(node.value, str)]


def test_only_commands_spell_a_setting_as_an_option():
    """Anything else uses `mention`, so that a caller in Python or in the app reads no option."""
    options = {option_name(name) for command in COMMANDS.values() for name in command.declared}
    package = Path(fairflag.__file__).parent
    spelt = {
        (path.relative_to(package).as_posix(), word)
        for path in package.rglob("*.py")
        for text in texts_in(path)
        for word in re.findall("--[a-z-]+", text)
        if word in options and path.parent.name != "cli"
    }
    assert spelt <= {("settings/training.py", "--method")}  # An alias, where it is declared.
