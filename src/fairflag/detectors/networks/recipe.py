"""The checked settings of one training run."""

from dataclasses import dataclass

import numpy as np

from fairflag.arrays import Floats


@dataclass(frozen=True)
class Recipe:
    """A network's shape and penalty, the share of rows to flag, and the schedule of Adam."""

    hidden: tuple[int, ...]
    penalty: float
    share: float
    steps: int
    batch_size: int
    learning_rate: float
    decay: bool
    seed: int

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def rates(self, start: int, stop: int) -> Floats:
        """The learning rate of each step in a range. Under `decay` it falls along a cosine."""
        progress = np.arange(start, stop) / self.steps * self.decay
        return np.asarray(self.learning_rate * (1 + np.cos(np.pi * progress)) / 2)
