"""Cached machine code is reused, and never outlives the source that it was compiled from."""

import ast
import importlib
import sys
from pathlib import Path

import pytest

import fairflag

CALLEE = """from fairflag.kernels import inner
STEP = {step}
@inner
def advance(x):
    return x + {added}
"""
CALLER = """from fairflag.kernels import kernel
from product.loops.callee import STEP, advance
from product.loops.shapes import Pair
@kernel
def outer(pair):
    return advance(pair[0]) * STEP
"""
SHAPES = "from typing import NamedTuple\nclass {0}(NamedTuple):\n    x: int\nPair = {0}\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Give a function that writes modules, and calls the kernel as a new process would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    folder = tmp_path / "product" / "loops"
    folder.mkdir(parents=True)
    (folder / "__init__.py").touch()

    def call(**modules):
        for name, text in modules.items():
            (folder / f"{name}.py").write_text(text, encoding="utf-8")
        for name in [name for name in sys.modules if name.split(".")[0] == "product"]:
            del sys.modules[name]
        importlib.import_module("fairflag.kernels")._source_digest.cache_clear()
        caller = importlib.import_module("product.loops.caller")
        result = caller.outer(caller.Pair(1))
        return result, "cached" if caller.outer.stats.cache_hits else "compiled"

    first = call(callee=CALLEE.format(step=1, added=1), caller=CALLER, shapes=SHAPES.format("Old"))
    assert first == (2, "compiled")
    return call


def test_an_edit_to_a_callee_or_a_constant_in_another_file_is_noticed(run):
    assert run(callee=CALLEE.format(step=1, added=5)) == (6, "compiled")
    assert run(callee=CALLEE.format(step=3, added=5)) == (18, "compiled")


def test_a_cache_that_names_a_class_of_an_earlier_release_is_not_opened(run):
    assert run(shapes=SHAPES.format("New")) == (2, "compiled")


def test_unchanged_source_is_compiled_once(run):
    plain = CALLER.replace("from product.loops.shapes import Pair", "Pair = lambda x: (x,)")
    assert run(caller=plain) == (2, "compiled")
    assert run() == (2, "cached")


def names_in_compiled_code(module):
    for function in module.body:
        decorators = {ast.unparse(each) for each in getattr(function, "decorator_list", [])}
        if decorators & {"kernel", "in_place_kernel", "inner", "inlined"}:
            for statement in function.body:
                yield from (node.id for node in ast.walk(statement) if isinstance(node, ast.Name))


def test_compiled_code_uses_nothing_from_another_package():
    root = Path(fairflag.__file__).parent
    strays = []
    for file in root.rglob("*.py"):
        module = ast.parse(file.read_text(encoding="utf-8"))
        own_package = f"fairflag.{file.relative_to(root).parts[0]}"
        used = set(names_in_compiled_code(module))
        for node in module.body:
            if not isinstance(node, ast.ImportFrom) or not node.module.startswith("fairflag"):
                continue
            imported = {alias.asname or alias.name for alias in node.names}
            if not node.module.startswith(own_package) and imported & used:
                strays.append((file.name, imported & used))
    assert strays == []
