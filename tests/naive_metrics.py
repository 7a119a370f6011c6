"""Slow, obvious versions of the measures, straight from their definitions."""

from itertools import permutations
from math import log2
from statistics import harmonic_mean, mean


def rows_of(groups):
    return [[i for i, group in enumerate(groups) if group == value] for value in set(groups)]


def fairness(flags, groups):
    rates = [mean(flags[i] for i in rows) for rows in rows_of(groups)]
    return min(a / b for a, b in permutations(rates, 2) if b)


def dcg(gains):
    return sum(gain / log2(1 + rank) for rank, gain in enumerate(gains, start=1))


def group_fidelity(scores, base, groups):
    """Averages over every order that the scores allow, so keep the groups small."""
    span = max(base) - min(base) or 1
    gains = [2 ** ((b - min(base)) / span) - 1 for b in base]
    found = []
    for rows in rows_of(groups):
        ideal = dcg(sorted((gains[i] for i in rows), reverse=True))
        falling = sorted((scores[i] for i in rows), reverse=True)
        orders = [order for order in permutations(rows) if [scores[i] for i in order] == falling]
        reached = mean(dcg(gains[i] for i in order) for order in orders)
        found.append(reached / ideal if ideal else 1)
    return harmonic_mean(found)


def top(scores, k):
    rows = {i for i, score in enumerate(scores) if sum(other > score for other in scores) < k}
    if k < len(rows) == len(scores):
        return {i for i in rows if scores[i] > min(scores)} or rows
    return rows


def top_k_agreement(scores, base, k):
    return len(top(scores, k) & top(base, k)) / len(top(scores, k) | top(base, k))
