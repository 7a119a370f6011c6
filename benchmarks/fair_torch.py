"""The FairOD paper's schedule in plain PyTorch, for `fair_speed` to time.

It runs by itself, in any environment with torch and NumPy:

    python benchmarks/fair_torch.py DATA.npz EPOCHS

BASE and then each of the nine grid points train in turn, on min-max scaled rows, with two hidden
layers of 2 units, Adam, batches of 128, and the pairwise soft rank. It prints one JSON object.
"""

import copy
import itertools
import json
import sys
import time

import numpy as np
import torch
from torch import nn

BATCH_SIZE = 128
SHARPNESS = 100
GRID = list(itertools.product((0.01, 0.5, 0.9), (0.01, 0.1, 1.0)))


def autoencoder(features):
    units = 8 if features > 100 else 2
    return nn.Sequential(
        nn.Linear(features, units),
        nn.Tanh(),
        nn.Linear(units, units),
        nn.Tanh(),
        nn.Linear(units, features),
    )


def errors(model, X):
    return (X - model(X)).square().sum(dim=1)


def disparity(scores, group):
    scores = scores - scores.mean()
    group = group - group.mean()
    return (scores @ group).abs() / (scores.norm() * group.norm() + 1e-8)


def infidelity(scores, gains):
    ranks = torch.sigmoid(SHARPNESS * (scores[None, :] - scores[:, None])).sum(dim=1)
    ideal = gains.sort(descending=True).values / torch.log2(2 + torch.arange(len(gains)))
    return 1 - (gains / torch.log2(1 + ranks)).sum() / ideal.sum()


def train(model, loss, rows, epochs):
    optimiser = torch.optim.Adam(model.parameters())
    for _ in range(epochs):
        for batch in torch.randperm(rows).split(BATCH_SIZE):
            optimiser.zero_grad()
            loss(model, batch).backward()
            optimiser.step()
    return model


def train_base(X, epochs):
    return train(
        autoencoder(X.shape[1]), lambda m, batch: errors(m, X[batch]).mean(), len(X), epochs
    )


def train_fair(base, X, group, alpha, gamma, epochs):
    gains = torch.exp2(errors(base, X).detach()) - 1

    def loss(model, batch):
        scores = errors(model, X[batch])
        minority = group[batch]
        total = alpha * scores.mean() + (1 - alpha) * disparity(scores, minority)
        for members in (minority == 0, minority == 1):
            if members.any():
                total = total + gamma * infidelity(scores[members], gains[batch][members])
        return total

    return train(copy.deepcopy(base), loss, len(X), epochs)


def main(path, epochs):
    with np.load(path) as data:
        X, group = (torch.tensor(data[name], dtype=torch.float32) for name in ("X", "group"))
    torch.manual_seed(0)
    torch.set_num_threads(1)  # Batches this small only lose time to more threads.
    train_fair(train_base(X[:1000], 1), X[:1000], group[:1000], 0.5, 0.1, 1)  # Warm up.
    start = time.perf_counter()
    base = train_base(X, epochs)
    models = [train_fair(base, X, group, alpha, gamma, epochs) for alpha, gamma in GRID]
    seconds = time.perf_counter() - start
    finite = all(bool(errors(model, X).isfinite().all()) for model in models)
    print(json.dumps({"seconds": seconds, "finite": finite, "version": torch.__version__}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
