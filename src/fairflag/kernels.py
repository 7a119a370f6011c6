"""Compile the inner loops with Numba."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching
from numba.extending import register_jitable

Kernel = TypeVar("Kernel", bound=Callable[..., Any])
_Cache: Any = caching.FunctionCache


def kernel(function: Kernel) -> Kernel:
    """Compile on first call, release the GIL, and cache on disk where a folder is writable."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled: Any = numba.njit(**options)(function)
    with suppress(RuntimeError, OSError):
        compiled._cache = _ForgivingCache(function)
    return cast(Kernel, compiled)


def inner(function: Kernel) -> Kernel:
    """Compile into the kernels that call it, which spares compiling a way in from Python."""
    vars(function)["py_func"] = function  # As a kernel has, by which a cache finds its callees.
    return register_jitable(error_model="numpy")(function)


class _ForgivingCache(_Cache):  # type: ignore[misc]
    """What cannot be loaded or saved is compiled again, as is a kernel whose callee changed."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # A damaged pickle, or one that names a renamed class, raises anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):
            super().save_overload(*arguments)

    def _index_key(self, *arguments: Any) -> Any:
        reached = [self._py_func]
        for function in reached:
            used = (function.__globals__.get(name) for name in function.__code__.co_names)
            reached += {getattr(each, "py_func", function) for each in used} - set(reached)
        files = sorted({Path(function.__code__.co_filename) for function in reached})
        return super()._index_key(*arguments), *(file.stat().st_mtime_ns for file in files)
