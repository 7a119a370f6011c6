"""Simulated benefit claims, in which one intersection is unusual for an innocent reason."""

import numpy as np
import polars as pl

from fairflag.arguments import check_whole

CLAIM_ATTRIBUTES = ("sex", "age", "birthplace")
CLAIM_FEATURES = ("amount", "income", "weeks_claimed", "employers", "income_changes", "days_late")

_FRAUD_RATE = 0.02  # The same in every group, so that no gap in the flags is deserved.
_SHARE_FLAGGED = 0.05


def simulate_claims(rows: int = 60_000, seed: int = 0) -> pl.DataFrame:
    """Invent benefit claims, with protected attributes, features and a true `fraud` label.

    Fraud is equally common in every group. But young women born abroad more often hold several
    short jobs, so an outlier detector finds them unusual.

    Examples
    --------
    >>> simulate_claims(1000).shape
    (1000, 10)
    """
    check_whole("rows", rows, 0)
    rng = np.random.default_rng(seed)
    sex = rng.choice(["female", "male"], rows)
    age = rng.choice(["18-34", "35-49", "50-66"], rows, p=[0.3, 0.38, 0.32])
    birthplace = rng.choice(["home", "abroad"], rows, p=[0.7, 0.3])
    fraud = rng.random(rows) < _FRAUD_RATE
    short_jobs = (sex == "female") & (age == "18-34") & (birthplace == "abroad")
    # Fraud shifts four columns, and short jobs shift the other two.
    return pl.DataFrame(
        {
            "sex": sex,
            "age": age,
            "birthplace": birthplace,
            "amount": rng.lognormal(np.where(fraud, 7.2, 6.6), 0.3).round(2),
            "income": rng.lognormal(np.where(fraud, 6.5, 7.0), 0.35).round(2),
            "weeks_claimed": 1 + rng.poisson(np.where(fraud, 18, 12)),
            "employers": 1 + rng.poisson(np.where(short_jobs, 1.2, 0.8)),
            "income_changes": rng.poisson(np.where(short_jobs, 2.75, 2.0)),
            "days_late": rng.poisson(np.where(fraud, 6, 3)),
            "fraud": fraud,
        }
    )


def flagged_claims(rows: int = 120_000) -> pl.DataFrame:
    """Simulated claims, with the `risk` that an Isolation Forest gives each and its `alert`.

    The forest learns from other claims, sees no protected attribute, and flags 5%.

    Examples
    --------
    >>> flagged_claims(1000).columns[-3:]
    ['fraud', 'risk', 'alert']
    """
    from sklearn.ensemble import IsolationForest

    last_year = simulate_claims(seed=1).select(CLAIM_FEATURES).to_numpy()
    forest = IsolationForest(random_state=0).fit(last_year)
    claims = simulate_claims(rows)
    risk = -forest.score_samples(claims.select(CLAIM_FEATURES).to_numpy())
    is_flagged = risk > np.quantile(risk, 1 - _SHARE_FLAGGED)
    return claims.with_columns(risk=risk.round(6), alert=is_flagged)
