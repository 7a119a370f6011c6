"""The one training loop: Adam over dealt batches, for many settings at once."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from fairflag.detectors.networks.network import Array, Recipe
from fairflag.errors import InputError
from fairflag.progress import advance

PyTree = Any  # Arrays nested in tuples and lists.
Loss = Callable[[PyTree, PyTree, PyTree], Array]

_ADAM = optax.scale_by_adam(b2=0.99)  # The usual 0.999 would remember more steps than are taken.
_STEPS_BETWEEN_REPORTS = 100


def minimise(
    loss: Loss, start: PyTree, batches: PyTree, settings: list[PyTree], recipe: Recipe, name: str
) -> list[PyTree]:
    """Minimise ``loss(parameters, batch, setting)`` from `start`, once for each setting.

    Each array in `batches` has the batch as its first axis. The results are float64 NumPy arrays.
    """
    starts = jax.tree.map(lambda leaf: np.array([leaf] * len(settings), np.float32), start)
    stacked = jax.tree.map(lambda *leaves: np.array(leaves, np.float32), *settings)
    zeros = jax.tree.map(np.zeros_like, starts)
    state = starts, optax.ScaleByAdamState(np.zeros((), np.int32), zeros, zeros)
    # A GPU's default precision has about three digits, too few for the expanded error.
    with jax.default_matmul_precision("highest"):
        batches = jax.device_put(batches)
        for done in range(0, recipe.steps, _STEPS_BETWEEN_REPORTS):
            until = min(done + _STEPS_BETWEEN_REPORTS, recipe.steps)
            rates = _learning_rates(recipe, done + np.arange(_STEPS_BETWEEN_REPORTS))
            state = _run(loss, state, batches, stacked, rates, done, until)
            jax.block_until_ready(state)  # type: ignore[no-untyped-call]
            advance(f"Training {name}", until, recipe.steps)
    parameters, _ = state
    trained = jax.tree.map(lambda leaf: np.asarray(leaf, np.float64), parameters)
    if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(trained)):
        raise InputError("Training diverged. Lower learning_rate, or leave scaling at its default.")
    return [jax.tree.map(lambda leaf, at=at: leaf[at], trained) for at in range(len(settings))]


def _learning_rates(recipe: Recipe, steps: Array) -> Array:
    """The rate at each of these steps: constant, or by cosine decay (Loshchilov and Hutter)."""
    if not recipe.decay:
        return np.full(len(steps), recipe.learning_rate, np.float32)
    angles = np.pi * steps / recipe.steps
    return (recipe.learning_rate * (1 + np.cos(angles)) / 2).astype(np.float32)


# A GPU would otherwise add scattered values in whatever order its threads finish.
@partial(jax.jit, static_argnums=0, compiler_options={"xla_gpu_deterministic_ops": True})
def _run(
    loss: Loss,
    state: PyTree,
    batches: PyTree,
    settings: PyTree,
    rates: Array,
    done: int,
    until: int,
) -> PyTree:
    """Take the steps from `done` to `until`. Each setting has its own parameters."""
    gradient = jax.vmap(jax.grad(loss), in_axes=(0, None, 0))

    def step(index: Array, state: PyTree) -> PyTree:
        parameters, moments = state
        batch = jax.tree.map(lambda leaf: leaf[index % len(leaf)], batches)
        moves, moments = _ADAM.update(gradient(parameters, batch, settings), moments)
        rate = jnp.asarray(rates)[index - done]
        return jax.tree.map(lambda old, move: old - rate * move, parameters, moves), moments

    return jax.lax.fori_loop(done, until, step, state)
