"""Audit a score at every cut at once, and test whether it means the same for everybody."""

from fairflag.score_auditing.procedure import audit_score
from fairflag.score_auditing.result import ScoreAudit

__all__ = ["ScoreAudit", "audit_score"]
