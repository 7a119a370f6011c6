"""How the model files in this folder were made. Every later release must still read them."""

from pathlib import Path

import numpy as np
import polars as pl
from pyod.models.ecod import ECOD
from sklearn.covariance import EllipticEnvelope
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.svm import OneClassSVM

from fairflag import detectors

MODELS = {
    "fairod": detectors.FairOD(random_state=0),
    "autoencoder": detectors.AutoEncoder(random_state=0),
    "rw": detectors.RW(random_state=0),
    "dir": detectors.DIR(repair_level=1, random_state=0),
    "lfr": detectors.LFR(parity_weight=0.1, random_state=0),
    "arl": detectors.ARL(adversary_weight=0.1, random_state=0),
    "rescorer": detectors.FairRescorer(IsolationForest(n_estimators=2), random_state=0),
    "lof": detectors.Wrapped(LocalOutlierFactor()),
    "svm": detectors.Wrapped(OneClassSVM()),
    "envelope": detectors.Wrapped(EllipticEnvelope(), random_state=0),
    "ecod": detectors.Wrapped(ECOD()),
    "distance": detectors.DistanceOutliers(),
    "isodepth": detectors.IsoDepth(n_directions=10),
    "deviation": detectors.Deviation(),
}

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    group = rng.random(80) < 0.4
    frame = pl.DataFrame(
        {
            "amount": rng.lognormal(5 + group).round(2),
            "visits": rng.poisson(4, 80),
            "office": rng.choice(["north", "south", "east"], 80, p=[0.6, 0.3, 0.1]),
        }
    )
    rows = pl.DataFrame(
        {"amount": [120.5, None, 9e4], "visits": [3, 0, 7], "office": ["north", "west", None]}
    )
    for name, model in MODELS.items():
        model.fit(frame, sensitive_features=group).save(
            Path(__file__).with_name(f"{name}.fairflag")
        )
        rows = rows.with_columns(pl.Series(name, model.outlier_score(rows)))
    rows.write_csv(Path(__file__).with_name("scores.csv"))
