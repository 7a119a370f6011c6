"""Outlier detectors, fair and plain, all with scikit-learn's interface."""

from typing import TYPE_CHECKING

from fairflag.deferred import load_on_first_use

if TYPE_CHECKING:
    from fairflag.detectors.arl import ARL
    from fairflag.detectors.autoencoder import AutoEncoder
    from fairflag.detectors.base import Detector, load
    from fairflag.detectors.deviation import Deviation
    from fairflag.detectors.dir import DIR
    from fairflag.detectors.distance import DistanceOutliers
    from fairflag.detectors.fairod import FairOD
    from fairflag.detectors.isodepth import IsoDepth
    from fairflag.detectors.lfr import LFR
    from fairflag.detectors.oddball import OddBall
    from fairflag.detectors.rescorer import FairRescorer
    from fairflag.detectors.rw import RW
    from fairflag.detectors.wrapped import Wrapped

__all__ = [
    "ARL",
    "DIR",
    "LFR",
    "RW",
    "AutoEncoder",
    "Detector",
    "Deviation",
    "DistanceOutliers",
    "FairOD",
    "FairRescorer",
    "IsoDepth",
    "OddBall",
    "Wrapped",
    "load",
]

# Loaded on first use, so that one detector does not pay for another's imports.
_HOMES = {
    "ARL": "arl",
    "AutoEncoder": "autoencoder",
    "DIR": "dir",
    "Detector": "base",
    "Deviation": "deviation",
    "DistanceOutliers": "distance",
    "FairOD": "fairod",
    "FairRescorer": "rescorer",
    "IsoDepth": "isodepth",
    "LFR": "lfr",
    "OddBall": "oddball",
    "RW": "rw",
    "Wrapped": "wrapped",
    "load": "base",
}
__getattr__ = load_on_first_use(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
