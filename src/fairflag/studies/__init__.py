"""A study: several commands on one table, from one plan, in one report."""

from fairflag.settings.plans import Part, Plan, read_plan
from fairflag.studies.procedure import check_plan, study
from fairflag.studies.result import PartResult, Study

__all__ = ["Part", "PartResult", "Plan", "Study", "check_plan", "read_plan", "study"]
