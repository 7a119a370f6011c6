"""Rerun the FairOD paper's comparison on the training rows, and draw its three plots."""

import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.fairod_plots import save_plots
from benchmarks.fairod_sets import SETS, StudySet
from benchmarks.printing import option_parser, print_table
from fairflag import metrics
from fairflag.datasets.synthetic import make_synth1
from fairflag.detectors import ARL, DIR, LFR, RW, AutoEncoder, FairOD, FairRescorer
from fairflag.detectors.autoencoder import PAPER_SETTINGS
from fairflag.detectors.base import threshold_for

TEXT = "Simulated text"
# The two wide sets take most of the time, so they get fewer trials.
SEEDS = {"Synth1": 10, "Synth2": 10, "Adult": 10, "Credit": 10, "Ads": 3, TEXT: 3}
# In the order of SEEDS. The last figure is the paper's for Tweets.
PUBLISHED = {
    ("BASE", "Fairness"): [0.20, 0.45, 0.83, 0.70, 0.90, 0.36],
    ("FairOD", "Fairness"): [1.00, 1.00, 0.97, 0.71, 1.00, 0.92],
    ("FairOD", "Lower group NDCG"): [0.96, 0.92, 0.96, 0.92, 0.97, 0.97],
    ("FairOD", "Majority's AUC"): [0.97, 0.64, 0.64, 0.74, 0.72, 0.57],
}
COMPARED = ["Fairness", "GroupFidelity", "Top-k agreement", "AUC-ratio", "AP-ratio", "AUC", "AP"]


def simulated_text(seed, rows=3982, vocabulary=10_000):
    """Word counts in the shape of Tweets, which is not public. They say nothing of real text.

    A message has about 15 words, drawn by Zipf's law. A fifth of the minority's come from a
    dialect of 500 rarer words, and a fifth of an outlier's from 500 others.
    """
    random = np.random.default_rng(seed)
    _, y, group = make_synth1(rows, seed=seed)
    authors = np.repeat(np.arange(rows), 1 + random.poisson(14, rows))
    zipf = 1 / np.arange(1, vocabulary + 1)
    words = random.choice(vocabulary, len(authors), p=zipf / zipf.sum())
    for marked, first_word in [(group, 1000), (y, 2000)]:
        swapped = random.random(len(words)) < 0.2 * marked[authors]
        words[swapped] = first_word + random.integers(500, size=swapped.sum())
    counts = sparse.csr_array((np.ones(len(words)), (authors, words)), shape=(rows, vocabulary))
    return StudySet(counts, y, group)


def default_methods(**settings):
    """Every method, on fairflag's default autoencoder. As in the paper, none has a shortlist."""
    unlisted = settings | {"shortlist": None}
    return {
        "BASE": AutoEncoder(**settings),
        "RW": RW(**settings),
        "DIR": DIR(**settings),
        "LFR": LFR(**settings),
        "ARL": ARL(**settings),
        "FairOD": FairOD(**unlisted),
        "FairOD-L": FairOD(fidelity=None, **unlisted),
        "FairOD-C": FairOD(fidelity="correlation", **unlisted),
        "Rescorer": FairRescorer(
            AutoEncoder(**settings), shortlist=None, random_state=settings["random_state"]
        ),
    }


def paper_methods(**settings):
    """BASE and FairOD with the paper's network, scaling, schedule and parity term."""
    settings = PAPER_SETTINGS | settings
    fairod = FairOD(parity="scores", shortlist=None, **settings)
    return {"BASE": AutoEncoder(**settings), "FairOD": fairod}


def measure(scores, base, data):
    flags = scores > threshold_for(scores, 0.05)
    y = data.y
    group = data.group
    return {
        "Fairness": metrics.fairness(flags, group),
        "GroupFidelity": metrics.group_fidelity(scores, base, group),
        "Top-k agreement": metrics.top_k_agreement(scores, base, round(0.05 * len(y))),
        "AUC-ratio": metrics.auc_ratio(y, scores, group),
        "AP-ratio": metrics.ap_ratio(y, scores, group),
        "AUC": metrics.roc_auc(y, scores),
        "AP": metrics.average_precision(y, scores),
        "Lower group NDCG": min(metrics.group_ndcg(scores, base, group).values()),
        "Majority's AUC": metrics.roc_auc(y[group == 0], scores[group == 0]),
    }


def own_score(model):
    """The paper's score. `outlier_score` has BASE's order below the cut, flattering fidelity."""
    return getattr(model, "fair_score", model.outlier_score)


def trial(data, methods, seed):
    scores = {
        name: own_score(model.fit(data.X, sensitive_features=data.group))(data.X)
        for name, model in methods.items()
    }
    # The seed is offset so that the flips share no draws with the sample.
    scores["Coin flips"] = np.random.default_rng([seed, 1]).random(len(data.y))
    return {name: measure(each, scores["BASE"], data) for name, each in scores.items()}


def mean_of_trials(make_set, make_methods, seeds, **settings):
    """`means[method][measure]`. A seed changes both the sample and the networks' training."""
    trials = [
        trial(make_set(seed), make_methods(random_state=seed, **settings), seed)
        for seed in range(seeds)
    ]
    return {
        method: {name: np.mean([each[method][name] for each in trials]) for name in measures}
        for method, measures in trials[0].items()
    }


def print_published(with_defaults, as_paper):
    rows = []
    for (method, name), figures in PUBLISHED.items():
        published = dict(zip(SEEDS, figures, strict=True))
        rows.append([f"{name}, {method}", "Published", *(published[each] for each in as_paper)])
        for source, means in [("Paper's settings", as_paper), ("Defaults", with_defaults)]:
            rows.append(["", source, *(each[method][name] for each in means.values())])
    print_table(["Measure", "Source", *as_paper], rows, "Beside the published figures")


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--plots", type=Path, help="their folder (default: a temporary one)")
    options = parser.parse_args()
    sets = {**SETS, TEXT: simulated_text}
    seeds = {"Synth1": 1} if options.quick else SEEDS
    short, short_paper = ({"steps": 30}, {"epochs": 2}) if options.quick else ({}, {})
    with_defaults = {}
    for name, count in seeds.items():
        means = with_defaults[name] = mean_of_trials(sets[name], default_methods, count, **short)
        rows = [[method, *map(values.get, COMPARED)] for method, values in means.items()]
        print_table(["Method", *COMPARED], rows, f"{name}, seeds 0 to {count - 1}")
    folder = options.plots or Path(tempfile.mkdtemp(prefix="fairod-plots-"))
    save_plots(with_defaults, folder)
    print(f"The plots are in {folder}.\n", flush=True)
    as_paper = {
        name: mean_of_trials(sets[name], paper_methods, count, **short_paper)
        for name, count in seeds.items()
    }
    print_published(with_defaults, as_paper)


if __name__ == "__main__":
    main()
