"""Compile the inner loops with Numba.

A kernel may call the functions, and read the constants, of its own package only, such as
`fairflag.search`. That is what keeps its cached machine code fresh, and a test enforces it.
"""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",  # Dividing by zero gives infinity or NaN, with no test in the loop.
    "no_cfunc_wrapper": True,  # No kernel is passed as a value, so that way in is not compiled.
}


def kernel(function: Kernel) -> Kernel:
    """Compile on first call, release the GIL, and cache on disk where a folder is writable."""
    return _cached(function, _OPTIONS)


def in_place_kernel(function: Kernel) -> Kernel:
    """A `kernel` that makes and returns no array, but works in those that it is given.

    Numba then counts no references to arrays, so it compiles sooner and takes slices for nothing.
    """
    return _cached(function, _OPTIONS | {"_nrt": False})


def inner(function: Kernel) -> Kernel:
    """Compile into the kernels that call it, which spares compiling a way in from Python."""
    return register_jitable(error_model=_OPTIONS["error_model"])(function)


def inlined(function: Kernel) -> Kernel:
    """An `inner` function that is pasted into its caller.

    That compiles sooner if it is very short, or has simple loops and is called from one place.
    """
    return cast(Kernel, numba.njit(inline="always", **_OPTIONS)(function))


def _cached(function: Kernel, options: dict[str, Any]) -> Kernel:
    # Numba notices an edit to the kernel's own file, but not to a callee or a constant in another.
    # It names the cache's files after the function, so a name that changes with the whole package
    # never finds stale code.
    package = ".".join(function.__module__.split(".")[:2])
    function.__qualname__ += f"_{_source_digest(package)}"
    try:
        return cast(Kernel, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # Neither the install nor the user's cache folder can be written to.
        return cast(Kernel, numba.njit(**options)(function))


@cache
def _source_digest(package: str) -> str:
    """A short hash of all that goes into a package's machine code, which includes this file."""
    folder = Path(str(sys.modules[package].__file__)).parent
    files = [Path(__file__), *sorted(folder.rglob("*.py"))]
    digest = hashlib.sha256()
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()[:12]
