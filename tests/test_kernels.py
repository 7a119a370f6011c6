"""Whatever is wrong with Numba's cache, a kernel compiles again and gives the right answer."""

import importlib
import os
import sys

import pytest

CALLEE = "from fairflag import kernels\n@kernels.inner\ndef inner(x):\n    return x + {}\n"
CALLER = """from typing import NamedTuple
from fairflag.kernels import kernel
from callee import inner
import shapes
@kernel
def outer(pair):
    return inner(pair[0])
"""
SHAPES = "from typing import NamedTuple\nclass {0}(NamedTuple):\n    x: int\nPair = {0}\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Give a function that writes modules, and calls the kernel as a new process would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def call(**modules):
        for name, text in modules.items():
            (tmp_path / f"{name}.py").write_text(text, encoding="utf-8")
        for name in ("callee", "caller", "shapes"):
            sys.modules.pop(name, None)
        caller = importlib.import_module("caller")
        return caller.outer(caller.shapes.Pair(1)), len(caller.outer.stats.cache_hits)

    assert call(callee=CALLEE.format(1), caller=CALLER, shapes=SHAPES.format("Old")) == (2, 0)
    return call


def test_an_edit_to_a_callee_or_a_renamed_class_is_noticed(run, tmp_path):
    assert run(callee=CALLEE.format(10))[0] == 11
    assert run(shapes=SHAPES.format("New")) == (11, 0)


def test_a_damaged_or_unwritable_cache_is_passed_by(run, tmp_path, monkeypatch):
    files = list(tmp_path.rglob("*.nb[ic]"))
    assert files
    for file in files:
        file.write_bytes(file.read_bytes()[:40])
    assert run() == (2, 0)
    assert run(callee=CALLEE.format(1).replace("x + 1", "1 + x")) == (2, 0)

    def refuse(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "replace", refuse)
    assert run(callee=CALLEE.format(5)) == (6, 0)
