"""FairOD's measures of a detector: how evenly it flags, and what that costs.

Flags are true, or 1, for a flagged row. Scores are higher for an outlier, so negate what
scikit-learn's ``score_samples`` returns. Several protected attributes are crossed; pass each of
`each_attribute` to measure them one at a time.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
