"""What `fit` and `compare` share."""

import os
import time
import warnings
from contextlib import suppress

import click

from fairflag.cli import options
from fairflag.cli.options import columns_option, stack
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


feature_options = stack(
    columns_option("--features", help="Use only these columns."),
    columns_option("--ignore", help="Leave these columns out."),
    columns_option("--numeric", help="Use these as numbers, whatever they look like."),
    columns_option("--categorical", help="Use these as categories, whatever they look like."),
)
training_options = stack(
    options.share_option("--contamination", "5%", "The share of the training rows to flag."),
    click.option("--low-is-outlier", is_flag=True, help="Low values of --score are suspicious."),
    feature_options,
    options.declared("bins", "label", "positive", "negative"),
    options.seed_option,
    options.input_options,
)
