"""FairOD's measures of a detector: how evenly it flags, and what that costs.

Flags are true, or 1, for a flagged row. Scores are higher for an outlier, so negate what
scikit-learn's ``score_samples`` returns. Several protected attributes are crossed; pass each of
`each_attribute` to measure them one at a time.
"""

from fairflag.metrics.accuracy import ap_ratio, auc_ratio, average_precision, roc_auc
from fairflag.metrics.desiderata import Desideratum, check_desiderata
from fairflag.metrics.groups import Groups, as_groups, each_attribute
from fairflag.metrics.parity import FairnessEstimate, estimate_fairness, fairness
from fairflag.metrics.ranking import group_fidelity, group_ndcg, top_k_agreement, top_overlap

__all__ = [
    "Desideratum",
    "FairnessEstimate",
    "Groups",
    "ap_ratio",
    "as_groups",
    "auc_ratio",
    "average_precision",
    "check_desiderata",
    "each_attribute",
    "estimate_fairness",
    "fairness",
    "group_fidelity",
    "group_ndcg",
    "roc_auc",
    "top_k_agreement",
    "top_overlap",
]
