"""What `fit` and `compare` share."""

import os
import time
import warnings
from contextlib import suppress

from fairflag.io.output import cache_folder

CACHE_DAYS = 30


def hasten_training() -> None:
    """Have JAX, once it is imported, keep what it compiles. Without that, training is only slower.

    The entries are machine code, so a folder that anyone else can write to is not used.
    """
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
    with suppress(OSError, RuntimeError):
        folder = cache_folder() / "jax"
        folder.mkdir(0o700, parents=True, exist_ok=True)
        found = folder.stat()
        if os.name == "nt" or (found.st_uid == os.getuid() and not found.st_mode & 0o077):
            for entry in folder.glob("*-cache"):  # JAX replaces no entry, not even a damaged one.
                if time.time() - entry.stat().st_mtime > CACHE_DAYS * 86_400:
                    entry.unlink()
            os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder))
            os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
