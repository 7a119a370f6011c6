"""From cells to a verdict: the search on shuffled flags, intervals, findings and clearance."""

from fairflag.auditing.estimates import Estimate, Finding
from fairflag.auditing.procedure import audit
from fairflag.auditing.result import AuditResult

__all__ = ["AuditResult", "Estimate", "Finding", "audit"]
