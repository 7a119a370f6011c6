"""Seeded simulations, and loaders for public data."""

from fairflag.datasets.claims import CLAIM_ATTRIBUTES, CLAIM_FEATURES, simulate_claims
from fairflag.datasets.public import (
    ODDS_SETS,
    load_ads,
    load_adult,
    load_amsterdam,
    load_compas,
    load_credit,
    load_duo,
    load_german,
    load_odds,
    load_reed,
    load_sweden,
)
from fairflag.datasets.synthetic import fairod_sample, make_synth1, make_synth2

__all__ = [
    "CLAIM_ATTRIBUTES",
    "CLAIM_FEATURES",
    "ODDS_SETS",
    "fairod_sample",
    "load_ads",
    "load_adult",
    "load_amsterdam",
    "load_compas",
    "load_credit",
    "load_duo",
    "load_german",
    "load_odds",
    "load_reed",
    "load_sweden",
    "make_synth1",
    "make_synth2",
    "simulate_claims",
]
