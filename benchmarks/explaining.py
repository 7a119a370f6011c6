"""What `explain` finds in COMPAS and in simulated flags on real columns, and its speed.

The comparison with shap runs where shap is installed: see requirements.txt.
"""

from importlib.util import find_spec

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier, IsolationForest
from threadpoolctl import threadpool_limits

import fairflag
from benchmarks.adult import flagged_adult, standardised_features
from benchmarks.printing import duration, option_parser, print_table, timed
from fairflag.datasets.public import load_adult, load_compas
from fairflag.detectors.algorithms.forest import boosted_trees
from fairflag.explaining.shares import PAIRS, column_gaps

FEATURES = ["priors_count", "age", "juv_fel_count", "juv_misd_count", "juv_other_count"]
FEATURES += ["c_charge_degree"]
RACES = {"group": {"race": "African-American"}, "against": {"race": "Caucasian"}}


def two_races():
    return load_compas().filter(pl.col("race").is_in(["African-American", "Caucasian"]))


def compas():
    roles = {"protected": "race", "flag": "score_text", "flagged": ["Medium", "High"]}
    [gap] = fairflag.explain(load_compas(), features=FEATURES, **roles, **RACES).gaps
    ratios = [gap.ratio, gap.adjusted_ratio, gap.adjusted_low, gap.adjusted_high]
    shares = {column.column: column.share for column in gap.columns}
    parts = [shares["priors_count"], shares["age"], gap.unexplained]
    header = ["Table", "Raw", "Adjusted", "Low", "High", "Priors", "Age", "Unexplained"]
    print_table(header, [["COMPAS", *ratios, *parts]])


def populations():
    """Real columns, who is in the group, and a flag rate that depends on the columns alone."""
    table = two_races()
    priors, age = table["priors_count"].to_numpy(), table["age"].to_numpy()
    felony = (table["c_charge_degree"] == "F").to_numpy()
    risk = 0.6 * expit(-2 + 1.1 * np.log1p(priors) - 0.08 * (age - 30) + 0.6 * felony * (age < 25))
    yield "COMPAS", table.select(FEATURES), (table["race"] != "Caucasian").to_numpy(), risk
    table = load_adult()
    hours, age = table["hours-per-week"].to_numpy(), table["age"].to_numpy()
    clerical = table["occupation"].is_in(["Adm-clerical", "Other-service"]).fill_null(False)
    single = (table["marital-status"] != "Married-civ-spouse").to_numpy()
    risk = 0.5 * expit(-3.5 + 1.2 * clerical.to_numpy() + single * (1 + (hours < 35)) - age / 100)
    columns = ["age", "education", "marital-status", "occupation", "hours-per-week", "capital-gain"]
    yield "Adult", table.select(columns), (table["sex"] == "Female").to_numpy(), risk


def explain_simulated(columns, member, risk, seed):
    flag = np.random.default_rng(seed).random(len(risk)) < risk
    table = columns.with_columns(member=member, flag=flag)
    roles = {"protected": "member", "flag": "flag", "group": {"member": True}}
    return fairflag.explain(table, **roles, seed=seed).gaps[0]


def direct_effects(runs):
    rows = []
    for name, columns, member, risk in populations():
        for effect in (1, 1.4):
            rates = risk * np.where(member, effect, 1)
            gaps = [explain_simulated(columns, member, rates, seed) for seed in range(runs)]
            means = np.exp(np.log([[gap.ratio, gap.adjusted_ratio] for gap in gaps]).mean(axis=0))
            covered = np.mean([gap.adjusted_low <= effect <= gap.adjusted_high for gap in gaps])
            rows.append([name, str(effect), *means, f"{covered:.0%}"])
    header = ["Columns", "Direct effect", "Raw", "Adjusted", "Covered"]
    print_table(header, rows, f"Simulated flags, {runs} runs")


def proxies(runs):
    """The flags follow the proxy. The decoy goes with it, and more closely with the group."""
    _, columns, member, risk = next(populations())
    first = []
    for seed in range(runs):
        rng = np.random.default_rng([seed, 1])
        proxy = member + rng.normal(size=len(member))
        decoy = 0.7 * proxy + member + rng.normal(0, 0.7, len(member))
        table = columns.with_columns(proxy=proxy, decoy=decoy)
        gap = explain_simulated(table, member, (risk + 0.2) * expit(1.5 * proxy - 1.5), seed)
        shares = {column.column: column.share for column in gap.columns}
        first.append(shares["proxy"] > shares["decoy"])
    print_table(["Runs", "Proxy above decoy"], [[runs, f"{np.mean(first):.0%}"]])


def speed(repeats):
    table = flagged_adult().drop("score", "age-band")
    matrix = standardised_features(table)
    forest, _ = timed(lambda: IsolationForest(random_state=0).fit(matrix), repeats, warm_up=True)
    roles = {"protected": "sex", "flag": "flag"}
    own, _ = timed(lambda: fairflag.explain(table, **roles), repeats, warm_up=True)
    row = ["Adult", duration(own), duration(forest), own / forest]
    print_table(["Table", "`explain`, warm", "Isolation Forest", "Times"], [row])


def against_shap():
    """Both on one thread. shap explains every row, with a background or by tree paths alone."""
    import shap

    table = two_races().with_columns(pl.col("c_charge_degree") == "F")
    matrix, member = table[FEATURES].to_numpy().astype(float), table["race"] != "Caucasian"
    model = HistGradientBoostingClassifier(random_state=0).fit(matrix, table["score_text"] != "Low")
    member, ones, rng = member.to_numpy(), np.ones(len(matrix)), np.random.default_rng(0)
    background = rng.choice(matrix[~member], 100)
    forest, start = boosted_trees(model)

    def chances(rows):
        return expit(start + forest.sums(rows)[:, 0])

    chances(matrix[:1])  # Load the compiled walk.
    works = {
        "fairflag": lambda: column_gaps(chances, matrix, member, ones, PAIRS, rng),
        "shap, interventional": lambda: shap.TreeExplainer(
            model, background, model_output="probability"
        ).shap_values(matrix),
        "shap, path-dependent": lambda: shap.TreeExplainer(model).shap_values(matrix),
    }
    rows, own = [], None
    with threadpool_limits(1):
        for name, work in works.items():
            seconds, parts = timed(work)
            if parts.ndim == 2:
                parts = parts[member].mean(axis=0) - parts[~member].mean(axis=0)
            own = own or seconds
            rows.append([name, duration(seconds), seconds / own, *(parts / parts.sum())[:2]])
    print_table(["Shares by", "Time", "Times ours", "Priors", "Age"], rows, "One model of COMPAS")


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--runs", type=int, default=60)
    parser.add_argument("--only", choices=["direct_effects", "proxies", "speed", "shap"])
    arguments = parser.parse_args()
    runs = 1 if arguments.quick else arguments.runs
    compas()
    for part, size in ((direct_effects, runs), (proxies, runs), (speed, runs // 12)):
        if size and arguments.only in (None, part.__name__):
            part(size)
    if find_spec("shap") and arguments.only in (None, "shap"):
        against_shap()


if __name__ == "__main__":
    main()
