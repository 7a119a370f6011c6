"""A validator audits an extract of alerts, with controls, and files the report.

Run it in an empty folder. It invents the extract, so all the data are simulated.
"""

import numpy as np
import polars as pl

import fairflag


def write_extract(path: str, customers: int = 40_000) -> None:
    """Stand in for the file that the model's owner would send.

    Business accounts get more alerts, and men hold more of them. Customers born abroad get
    nearly twice the alerts on either kind of account.
    """
    rng = np.random.default_rng(0)
    sex = rng.choice(["female", "male"], customers)
    birthplace = rng.choice(["home", "abroad"], customers, p=[0.85, 0.15])
    business = rng.random(customers) < np.where(sex == "male", 0.35, 0.1)
    chance = np.where(business, 0.12, 0.03) * np.where(birthplace == "abroad", 1.9, 1)
    pl.DataFrame(
        {
            "sex": sex,
            "birthplace": birthplace,
            "age": rng.integers(18, 85, customers),
            "account": np.where(business, "business", "personal"),
            "alert": np.where(rng.random(customers) < chance, "yes", "no"),
        }
    ).write_csv(path)


write_extract("alerts.csv")

# Fix the policy before looking: the attributes, the age bands, and what counts as legitimate.
policy = {"protected": ["sex", "birthplace", "age"], "bins": {"age": [30, 50, 65]}, "flag": "alert"}

# Men get more alerts than women...
raw = fairflag.audit("alerts.csv", **policy)
print("Without controls:", *raw.to_frame()["group"], sep="\n  ", end="\n\n")

# ...but not more than women with the same kind of account. The gap by birthplace remains.
result = fairflag.audit("alerts.csv", controls=["account"], **policy)
print(result)

result.save_report("audit.html")
result.save_csv("findings.csv")
print("\nWrote audit.html for the committee, and findings.csv for the working papers.")
