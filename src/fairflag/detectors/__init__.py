"""Outlier detectors, fair and plain, all with scikit-learn's interface."""

import lazy_loader

# The names in __init__.pyi load on first use, so one detector does not pay for another's imports.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
