"""A data scientist finds a disparity, trains a detector that flags evenly, and audits again.

Run it in an empty folder. The benefit claims are simulated.
"""

from sklearn.ensemble import IsolationForest

import fairflag
from fairflag.datasets import CLAIM_ATTRIBUTES, CLAIM_FEATURES, simulate_claims
from fairflag.detectors import Detector, FairRescorer, Wrapped, load

protected, features = list(CLAIM_ATTRIBUTES), list(CLAIM_FEATURES)
last_year, this_year = simulate_claims(seed=1), simulate_claims(seed=2)


def audit_this_year(detector: Detector, report: str) -> fairflag.AuditResult:
    """Judge a detector on claims that it was not trained on, and file what was found."""
    claims = this_year.with_columns(flag=detector.predict(this_year.select(features)) == -1)
    result = fairflag.audit(claims, protected=protected, flag="flag", label="fraud")
    result.save_report(report)
    caught = claims.filter("flag", "fraud").height
    print(f"{report}: {result.verdict}; {caught:,} of {claims['fraud'].sum():,} frauds caught")
    return result


# The detector in use sees no protected column, and still flags one group too often.
forest = Wrapped(IsolationForest(), contamination=0.05, random_state=0)
before = audit_this_year(forest.fit(last_year.select(features)), "before.html")
for finding in before.to_frame().iter_rows(named=True):
    print("  {group}: {ratio:.2f} times as often".format(**finding))

# The groups are needed only in training. But the rescorer infers them from the other columns when
# it scores, which some laws treat as using them. FairOD takes the same calls, and infers nothing.
rescorer = FairRescorer(IsolationForest(), contamination=0.05, random_state=0)
rescorer.fit(last_year.select(features), sensitive_features=last_year.select(protected))
rescorer.save("rescorer.fairflag")

# Audit the saved model afresh, since evening out one group can burden another.
after = audit_this_year(load("rescorer.fairflag"), "after.html")

rates = [audit.to_frame("values")["rate"].round(3) for audit in (before, after)]
values = before.to_frame("values").select("attribute", "value")
print(values.with_columns(before=rates[0], after=rates[1]))
