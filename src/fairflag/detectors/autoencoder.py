"""The plain autoencoder, which the FairOD paper calls BASE."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from fairflag.arguments import check_not_negative, check_whole
from fairflag.arrays import Floats, Matrix, in_blocks
from fairflag.detectors.base import Detector, draw_seed
from fairflag.detectors.networks.network import Recipe
from fairflag.detectors.preprocessing.groups import Protected
from fairflag.detectors.preprocessing.scaling import Scaling
from fairflag.errors import InputError

# Adam moves every weight by about the learning rate, so wider layers need a smaller one.
_USUAL_LEARNING_RATE = 0.015
_WIDEST_AT_USUAL_RATE = 16
# A small table's batch is a power of two and at least this, so that few shapes are compiled.
_SMALLEST_BATCH = 256
_ROWS_AT_ONCE = 2**13  # Bounds the memory of the indicator columns.

PAPER_SETTINGS: dict[str, Any] = {
    "hidden_layer_sizes": "paper",
    "penalty": 0.0,
    "scaling": "minmax",
    "epochs": 200,
    "batch_size": 128,
    "learning_rate": 1e-3,
    "decay": False,
}


@dataclass(kw_only=True, repr=False, eq=False)
class AutoEncoder(Detector):
    """Score each row by how badly a small network reconstructs it. It ignores fairness.

    ``AutoEncoder(**PAPER_SETTINGS)`` has the network and the schedule of the FairOD paper. It
    takes the parameters of `Detector`, and these.

    Parameters
    ----------
    hidden_layer_sizes : tuple of int, or "paper"
        The tanh layers. "paper" is two of 2 units, or of 8 above 100 features.
    penalty : float
        The weight of a penalty that acts like noise on the inputs, and keeps the network from
        learning to reconstruct the outliers too.
    steps : int
        Steps of Adam, whatever the number of rows.
    epochs : int, optional
        Passes over the rows, in place of `steps`.
    batch_size : int
    learning_rate : float, optional
        By default 0.015, and less as the features grow past 16.
    decay : bool
        Whether the learning rate falls to zero along a cosine.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(2400, 2))
    >>> AutoEncoder(random_state=0).fit(X).predict([[0, 0], [0, 5]]).tolist()
    [1, -1]
    """

    hidden_layer_sizes: tuple[int, ...] | Literal["paper"] = (4,)
    penalty: float = 5.0
    scaling: Scaling = "robust"
    steps: int = 300
    epochs: int | None = None
    batch_size: int = 1024
    learning_rate: float | None = None
    decay: bool = True
    random_state: Any = None

    def _fit(self, X: Matrix, groups: Protected) -> None:
        inputs = self.encoder_.one_hot(X)
        self.network_ = self._recipe(inputs).train(inputs)

    def _score(self, X: Matrix) -> Floats:
        return np.asarray(self._errors([self.network_], X)[0])

    def _errors(self, networks: list[Any], X: Matrix) -> Floats:
        """Each network's scores of the encoded rows, as (networks, rows)."""

        def errors(rows: Matrix) -> Floats:
            inputs = self.encoder_.one_hot(rows)
            return np.column_stack([network.errors(inputs) for network in networks])

        return in_blocks(errors, X, _ROWS_AT_ONCE).T

    def _recipe(self, X: Matrix) -> Recipe:
        rows, features = X.shape
        steps = check_whole("steps", self.steps)
        check_whole("batch_size", self.batch_size)
        check_not_negative("penalty", self.penalty)
        next_power_of_two = 1 << (rows - 1).bit_length()
        batch_size = min(self.batch_size, max(_SMALLEST_BATCH, next_power_of_two))
        if self.epochs is not None:
            steps = check_whole("epochs", self.epochs) * math.ceil(rows / batch_size)
        return Recipe(
            hidden=self._hidden_sizes(features),
            penalty=self.penalty,
            share=self.contamination,
            steps=steps,
            batch_size=batch_size,
            learning_rate=self._learning_rate(features),
            decay=bool(self.decay),
            seed=draw_seed(self.random_state),
        )

    def _learning_rate(self, features: int) -> float:
        if self.learning_rate is not None:
            return check_not_negative("learning_rate", self.learning_rate)
        return _USUAL_LEARNING_RATE * min(1, math.sqrt(_WIDEST_AT_USUAL_RATE / features))

    def _hidden_sizes(self, features: int) -> tuple[int, ...]:
        sizes = self.hidden_layer_sizes
        if isinstance(sizes, str) and sizes == "paper":
            return (8, 8) if features > 100 else (2, 2)
        if not isinstance(sizes, tuple | list) or not sizes:
            raise InputError(
                f"hidden_layer_sizes must be a tuple of unit counts or 'paper', not {sizes!r}."
            )
        return tuple(check_whole("each of hidden_layer_sizes", size) for size in sizes)
