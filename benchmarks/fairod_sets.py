"""The five sets on which the fair detectors are measured, sampled as in the FairOD paper.

Each has groups of 4 to 1 with 5% outliers in both, in random order. The paper's own samples are
not public, and neither is its sixth set, Tweets.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fairflag.datasets import public
from fairflag.datasets.synthetic import fairod_sample, make_synth1, make_synth2

_adult = cache(lambda: public.load_adult("all"))
_credit = cache(public.load_credit)
_ads = cache(public.load_ads)


class StudySet(NamedTuple):
    """Features without the protected column, labels (1: outlier) and groups (1: minority)."""

    X: Any
    y: np.ndarray
    group: np.ndarray

    def split(self, train_share=0.7):
        """The first rows and the rest."""
        cut = round(train_share * len(self.y))
        return StudySet(*(part[:cut] for part in self)), StudySet(*(part[cut:] for part in self))


def synth1(seed):
    return StudySet(*make_synth1(seed=seed))


def synth2(seed):
    return StudySet(*make_synth2(seed=seed))


def adult(seed):
    """Outliers earn over 50K, and women are the minority."""
    frame = _adult()
    features = frame.drop("sex", "income")
    return _sampled(features, frame["income"] == ">50K", frame["sex"] == "Female", seed)


def credit(seed):
    """Outliers default, and the minority is aged 25 or under."""
    frame = _credit()
    return _sampled(frame.drop("age", "default"), frame["default"], frame["age"] <= 25, seed)


def ads(seed):
    """Outliers are advertisements, and the minority is a random fifth."""
    X, y = _ads()
    by_label = np.lexsort((np.random.default_rng(seed).random(len(y)), y))
    return _sampled(X, y, np.argsort(by_label) % 5 == 0, seed)


def _sampled(X, y, group, seed):
    y = np.asarray(y).astype(int)
    group = np.asarray(group).astype(int)
    rows = fairod_sample(y, group, seed=seed)
    return StudySet(X[rows], y[rows], group[rows])


SETS = {"Synth1": synth1, "Synth2": synth2, "Adult": adult, "Credit": credit, "Ads": ads}
REAL = ("Adult", "Credit", "Ads")
