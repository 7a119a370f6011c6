"""Training with JAX and Optax. Only `fit` imports this package, so scoring needs neither."""

import os

# On first use, JAX would take three quarters of a GPU's memory. Training needs a few megabytes.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

try:
    import jax  # noqa: F401
    import optax  # noqa: F401
except ImportError as error:
    from fairflag.errors import InputError

    raise InputError(
        "Training this detector needs JAX and Optax: pip install 'fairflag[train]'. "
        "Scoring with a saved model and FairRescorer need neither."
    ) from error
