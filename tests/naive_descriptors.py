"""Slow, obvious twins of the branch-and-bound searches. They try every subset."""

import math
from itertools import combinations, product

import numpy as np


def subsets(items):
    items = list(items)
    return [chosen for size in range(len(items) + 1) for chosen in combinations(items, size)]


def score(rows_in, flagged_in, rows_all, flagged_all):
    def fit(rows, flagged):
        return sum(part * math.log(part / rows) for part in (flagged, rows - flagged) if part)

    outside = fit(rows_all - rows_in, flagged_all - flagged_in)
    return fit(rows_in, flagged_in) + outside - fit(rows_all, flagged_all)


def is_range(values, ordered):
    inside = [value for value in values if value < ordered]
    return not inside or max(inside) - min(inside) + 1 == len(inside)


def box_score(codes, rows, flagged, box):
    inside = [all(v in allowed for v, allowed in zip(cell, box, strict=True)) for cell in codes]
    return score(rows[inside].sum(), flagged[inside].sum(), rows.sum(), flagged.sum())


def best_box_score(codes, sizes, ordered, rows, flagged):
    choices = [
        [values for values in subsets(range(size)) if is_range(values, count)]
        for size, count in zip(sizes, ordered, strict=True)
    ]
    return max(box_score(codes.tolist(), rows, flagged, box) for box in product(*choices))


def every_descriptor(matrix, unflagged, flagged):
    """Yield the terms, unflagged covered and flagged missed of each OR of the matrix's columns."""
    for terms in subsets(range(matrix.shape[1])):
        covered = matrix[:, list(terms)].any(axis=1)
        yield terms, int(unflagged[covered].sum()), int(flagged[~covered].sum())


def frontier(matrix, unflagged, flagged):
    """The (beta, alpha) at which the least alpha falls."""
    points = []
    for beta, alpha in sorted((b, a) for _, a, b in every_descriptor(matrix, unflagged, flagged)):
        if not points or alpha < points[-1][1]:
            points.append((beta, alpha))
    return points


def repeats(matrix, terms, earlier):
    """Whether some of the terms cover exactly the people of an earlier descriptor."""
    people = matrix[:, list(earlier)].any(axis=1)
    return any(np.array_equal(matrix[:, list(part)].any(axis=1), people) for part in subsets(terms))


def best_size(matrix, unflagged, flagged, alpha, beta, objective, excluded=()):
    """The size of the smallest or largest descriptor, or None if there is none."""
    sizes = [
        len(terms)
        for terms, covered, missed in every_descriptor(matrix, unflagged, flagged)
        if covered <= alpha
        and missed <= beta
        and not any(repeats(matrix, terms, earlier) for earlier in excluded)
    ]
    return {"min": min, "max": max}[objective](sizes, default=None)


def smallest_set_cover(universe, sets):
    covers = [chosen for chosen in subsets(sets) if set().union(*chosen) == set(universe)]
    return min(map(len, covers), default=None)


def one_hot(columns, cross=1):
    """Each combination of up to `cross` values that somebody has, and who has it."""
    people = [
        dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)
    ]
    held = [
        {frozenset(part) for part in subsets(p.items()) if 0 < len(part) <= cross} for p in people
    ]
    names = sorted(set().union(*held), key=sorted)
    return names, np.array([[name in own for name in names] for own in held])
