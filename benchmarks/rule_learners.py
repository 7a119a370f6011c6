"""C4.5, RIPPER and CN2. Each takes integer codes and flags, and predicts the training rows."""

import warnings
from xml.etree import ElementTree

import numpy as np
from scipy.special import entr, rel_entr
from scipy.stats import beta, chi2

PRUNING_CONFIDENCE = 0.25  # C4.5's and J48's default
BEAM_WIDTH = 5
SIGNIFICANCE = chi2.ppf(0.99, df=1)


def c45(codes, flags):
    """The tree of imodels, with the error-based pruning that C4.5 has and imodels leaves out."""
    from imodels import C45TreeClassifier

    names = [f"x{column}" for column in range(codes.shape[1])]
    model = C45TreeClassifier().fit(codes, flags.astype(int), feature_names=names)
    columns = dict(zip(model.feature_names, codes.T, strict=True))
    predictions = np.empty_like(flags)

    def prune(node, rows):
        """Predict these rows by the subtree or by one leaf, and return the expected errors."""
        as_subtree = np.inf if len(node) == 0 else 0.0
        for branch in node:
            is_left = columns[branch.tag][rows] < float(branch.get("feature"))
            as_subtree += prune(branch, rows[is_left == (branch.get("flag") == "l")])
        flagged = flags[rows].sum()
        errors = min(flagged, len(rows) - flagged)
        as_leaf = len(rows) * beta.isf(PRUNING_CONFIDENCE, errors + 1, len(rows) - errors)
        if as_leaf <= as_subtree:
            predictions[rows] = 2 * flagged > len(rows)
        return min(as_leaf, as_subtree)

    prune(ElementTree.fromstring(model.tree_), np.arange(len(flags)))
    return predictions


def ripper(codes, flags):
    """The RIPPER of wittgenstein, with its default settings."""
    import pandas as pd
    from wittgenstein import RIPPER

    frame = pd.DataFrame(codes).astype(str).astype(object).add_prefix("x")
    model = RIPPER(random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It warns of an empty rule set, which is a result here.
        model.fit(frame, flags.astype(int), pos_class=1)
        return np.array(model.predict(frame), dtype=bool)


def cn2(codes, flags):
    """Clark and Niblett's ordered list: add the purest significant rule until none is left."""
    cells, places = np.unique(codes, axis=0, return_inverse=True)
    counts = np.column_stack([np.bincount(places, side) for side in (~flags, flags)])
    equal = [column == value for column in cells.T for value in np.unique(column)]
    tests = np.column_stack([*equal, *np.logical_not(equal)])
    predictions = np.empty(len(cells), dtype=bool)
    left = np.arange(len(cells))
    while left.size:
        covered = left[_best_rule(tests[left], counts[left])]
        predictions[covered] = counts[covered].sum(axis=0).argmax()
        left = np.setdiff1d(left, covered)
    return predictions[places]


def _best_rule(tests, counts):
    """The cells that the best significant conjunction of tests covers, or else all of them."""
    shares = counts.sum(axis=0) / counts.sum()
    best, best_quality = np.arange(len(counts)), (np.inf, 0)
    beam = [best]
    while beam:
        found = np.array([counts[cells].T @ tests[cells] for cells in beam]).transpose(0, 2, 1)
        sizes = found.sum(axis=2)
        parents, added = np.nonzero((sizes > 0) & (sizes < [[counts[c].sum()] for c in beam]))
        found, sizes = found[parents, added], sizes[parents, added]
        entropy = entr(found / sizes[:, None]).sum(axis=1)
        significant = 2 * rel_entr(found, sizes[:, None] * shares).sum(axis=1) >= SIGNIFICANCE
        next_beam = {}
        for rule in np.lexsort((-sizes, entropy)):
            is_better = significant[rule] and (entropy[rule], -sizes[rule]) < best_quality
            # Narrowing a pure rule cannot improve it.
            has_room = entropy[rule] > 0 and len(next_beam) < BEAM_WIDTH
            if is_better or has_room:
                cells = beam[parents[rule]]
                cells = cells[tests[cells, added[rule]]]
            if is_better:
                best, best_quality = cells, (entropy[rule], -sizes[rule])
            if has_room:
                next_beam[cells.tobytes()] = cells
        beam = list(next_beam.values())
    return best


LEARNERS = {"C4.5": c45, "RIPPER": ripper, "CN2": cn2}
