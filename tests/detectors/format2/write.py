"""How the files in this folder were made, with fairflag 0.2.0. Later releases must still read them.

`scores.csv` holds made-up rows that no model was trained on, and each model's scores of them.
"""

from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import IsolationForest

from fairflag import detectors

FOREST = IsolationForest(n_estimators=3, max_samples=32)
SETTINGS = {"contamination": 0.1, "random_state": 0}
MODELS = {
    "fairod": detectors.FairOD(**SETTINGS),
    "autoencoder": detectors.AutoEncoder(**SETTINGS),
    "dir": detectors.DIR(repair_level=1, **SETTINGS),
    "rescorer": detectors.FairRescorer(FOREST, **SETTINGS),
    "rescored_column": detectors.FairRescorer(
        detectors.ScoreColumn("risk"), tolerance=1.25, **SETTINGS
    ),
    "left_alone": detectors.FairRescorer(FOREST, tolerance=50, **SETTINGS),
    "dropper": detectors.DropColumns(FOREST, **SETTINGS),
    "forest": detectors.Wrapped(FOREST, **SETTINGS),
    "column": detectors.ScoreColumn("risk", low_is_outlier=True, contamination=0.1),
}


def made_up(rows, seed):
    rng = np.random.default_rng(seed)
    group = rng.random(rows) < 0.3
    offices = np.where(
        group & (rng.random(rows) < 0.5), "east", rng.choice(["north", "south"], rows)
    )
    frame = pl.DataFrame(
        {
            "amount": rng.lognormal(5 + 1.5 * group).round(2),
            "visits": rng.poisson(4, rows),
            "office": offices,
            "risk": rng.normal(group).round(3),
        }
    )
    return frame, group


if __name__ == "__main__":
    frame, group = made_up(1000, seed=0)
    rows, _ = made_up(60, seed=1)
    # A gap among the numbers, a gap among the categories, and a category that is new.
    rows = rows.with_columns(
        rows["amount"].clone().scatter(0, None),
        rows["office"].clone().scatter([1, 2], [None, "west"]),
    )
    for name, model in MODELS.items():
        model.fit(frame, sensitive_features=group)
        model.save(Path(__file__).with_name(f"{name}.fairflag"))
        scores = model.outlier_score(rows)
        rows = rows.with_columns(
            pl.Series(name, scores), pl.Series(f"{name}_flag", scores > model.threshold_)
        )
    rows.write_csv(Path(__file__).with_name("scores.csv"))
