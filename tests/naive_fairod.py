"""Slow, obvious twins of FairOD's formulas."""

import math

import numpy as np


def reconstruction_error(row, layers, biases, decoder):
    hidden = row
    for layer, bias in zip(layers, biases, strict=True):
        hidden = np.tanh(layer @ hidden + bias)
    return float(((row - hidden @ decoder[:-1] - decoder[-1]) ** 2).sum())


def pairwise_ranks(values, groups, sharpness):
    return [
        0.5
        + sum(
            1 / (1 + math.exp(-sharpness * (other - value)))
            for other, its_group in zip(values, groups, strict=True)
            if its_group == group
        )
        for value, group in zip(values, groups, strict=True)
    ]


def ndcg(ranks, gains):
    found = sum(gain / math.log2(1 + rank) for gain, rank in zip(gains, ranks, strict=True))
    best = sorted(gains, reverse=True)
    return found / sum(gain / math.log2(2 + place) for place, gain in enumerate(best))


def mixture_error(row, prototypes):
    nearness = [-((row - one) ** 2).sum() / math.sqrt(len(row)) for one in prototypes]
    shares = np.exp(nearness) / np.exp(nearness).sum()
    return shares, float(((row - shares @ prototypes) ** 2).sum())
