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
FIRST_SEED = 1_000  # The method was tuned on lower ones.
RECOVERY = ["Direct effect", "Raw", "Adjusted", "High over low", "Covered"]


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


def explain_simulated(columns, member, risk, seed, **design):
    """`design` has the values of a `cluster` or a `weight` column."""
    flag = np.random.default_rng([seed, 2]).random(len(risk)) < risk
    table = pl.DataFrame(columns).with_columns(member=member, flag=flag, **design)
    roles = {"protected": "member", "flag": "flag", "features": list(pl.DataFrame(columns).columns)}
    roles |= {name: name for name in design}
    return fairflag.explain(table, group={"member": True}, **roles, seed=seed).gaps[0]


def postcodes(rng, size=4_000):
    """Each of 300 postcodes has its own share of members, which goes with its flag rate."""
    postcode = rng.integers(0, 300, size)
    poverty = rng.normal(size=300)[postcode]
    columns = {"postcode": [f"P{code}" for code in postcode], "noise": rng.normal(size=size)}
    return columns, expit(1.2 * poverty), 0.6 * expit(poverty - 1)


def product(rng, size=4_000):
    """Neither column goes with the group or the flag alone."""
    columns = dict(zip("abcd", rng.normal(size=(4, size)), strict=True))
    both = columns["a"] * columns["b"]
    return columns, expit(1.5 * both), 0.6 * expit(1.5 * both - 1)


def crossed_categories(rng, size=4_000):
    """It is the match of two categories that matters."""
    home, office = rng.integers(0, 4, (2, size))
    columns = {"home": [f"h{code}" for code in home], "office": [f"o{code}" for code in office]}
    is_away = (home + office) % 2
    return columns, 0.25 + 0.5 * is_away, 0.1 + 0.35 * is_away


def salaries(rng, size=1_500):
    """Low pay is flagged steeply, and few of the other side are paid so little."""
    is_member = rng.random(size) < 0.5
    salary = rng.normal(45_000 - 3_000 * is_member, 2_500).round()
    columns = {"salary": salary, "visits": rng.poisson(3, size)}
    return columns, is_member, 0.7 * expit((40_000 - salary) / 1_000)


def whole_rule(rng, size=4_000):
    """The flag is a threshold on one column."""
    is_member = rng.random(size) < 0.4
    amount = rng.normal(0.7 * is_member)
    return {"amount": amount, "noise": rng.normal(size=size)}, is_member, 1.0 * (amount > 1.8)


def hard_cases(seeds):
    rows = []
    for case in (postcodes, product, crossed_categories, salaries, whole_rule):
        for effect in (1,) if case is whole_rule else (1, 1.4):
            gaps = []
            for seed in seeds:
                rng = np.random.default_rng(seed)
                columns, chance, risk = case(rng)
                member = rng.random(len(risk)) < chance
                rates = risk * np.where(member, effect, 1)
                gaps.append(explain_simulated(columns, member, rates, seed))
            rows.append([case.__name__.replace("_", " "), *recovery(gaps, effect)])
    print_table(["Columns", *RECOVERY], rows, f"Hard cases, {len(seeds)} runs")


def direct_effects(seeds):
    rows = []
    for name, columns, member, risk in populations():
        for effect in (1, 1.4):
            rates = risk * np.where(member, effect, 1)
            gaps = [explain_simulated(columns, member, rates, seed) for seed in seeds]
            rows.append([name, *recovery(gaps, effect)])
    print_table(["Columns", *RECOVERY], rows, f"Simulated flags, {len(seeds)} runs")


def recovery(gaps, effect):
    """The row under `RECOVERY`. A gap with no adjusted ratio counts as not covered."""
    spans = [gap.adjusted for gap in gaps if gap.adjusted]
    raw = np.exp(np.mean([np.log(gap.ratio) for gap in gaps]))
    adjusted = np.exp(np.mean([np.log(span.ratio) for span in spans]))
    width = np.median([span.high / span.low for span in spans])
    covered = sum(span.low <= effect <= span.high for span in spans) / len(gaps)
    return [str(effect), raw, adjusted, width, f"{covered:.0%}"]


def in_offices(rng, offices, size=6_000):
    """Offices differ in their rates, and in who comes to them."""
    office = rng.integers(0, offices, size)
    member = rng.random(size) < rng.beta(1, 1, offices)[office]
    harshness = rng.lognormal(-0.08, 0.4, offices)[office]
    return member, harshness, {"cluster": office}


def designs(seeds):
    rows = []
    for name in ("8 offices", "30 offices", "households", "weights"):
        gaps = []
        for seed in seeds:
            rng = np.random.default_rng(seed)
            count = 2_000 if name == "households" else 8 if name == "8 offices" else 30
            member, harshness, design = in_offices(rng, count)
            debt = rng.normal(0.8 * member)
            risk = 0.25 * expit(debt) * np.where(member, 1.4, 1)
            if name == "weights":
                design = {"weight": rng.lognormal(0.3 * debt, 0.7)}
            else:
                risk *= harshness
            gaps.append(explain_simulated({"debt": debt}, member, risk, seed, **design))
        rows.append([name, *recovery(gaps, 1.4)])
    print_table(["Design", *RECOVERY], rows, f"Designs, {len(seeds)} runs")


def share_ranges(seeds, size=4_000):
    """Rates add up over three columns and the group, so that each true share is known."""
    shifts = {"large": 0.4, "opposed": -0.1, "even": 0.0}
    effect = 0.2
    direct = 0.02
    whole_gap = effect * sum(shifts.values()) + direct
    truths = {name: effect * shift / whole_gap for name, shift in shifts.items()}
    covered = {name: [] for name in [*shifts, "unexplained"]}
    for seed in seeds:
        rng = np.random.default_rng(seed)
        member = rng.random(size) < 0.4
        columns = {name: rng.random(size) < 0.3 + shift * member for name, shift in shifts.items()}
        risk = 0.05 + effect * sum(columns.values()) + direct * member
        gap = explain_simulated(columns, member, risk, seed)
        for column in gap.columns:
            truth = truths[column.column]
            covered[column.column].append(column.share_low <= truth <= column.share_high)
        if gap.columns:
            truth = direct / whole_gap
            covered["unexplained"].append(gap.unexplained_low <= truth <= gap.unexplained_high)
    rows = [[name, f"{np.mean(each):.0%}"] for name, each in covered.items()]
    print_table(["Share", "Covered"], rows, f"Ranges of shares, {len(seeds)} runs")


def proxies(seeds):
    """The flags follow the proxy. The decoy goes with it, and more closely with the group."""
    _, columns, member, risk = next(populations())
    first = []
    for seed in seeds:
        rng = np.random.default_rng([seed, 1])
        proxy = member + rng.normal(size=len(member))
        decoy = 0.7 * proxy + member + rng.normal(0, 0.7, len(member))
        table = columns.with_columns(proxy=proxy, decoy=decoy)
        gap = explain_simulated(table, member, (risk + 0.2) * expit(1.5 * proxy - 1.5), seed)
        shares = {column.column: column.share for column in gap.columns}
        first.append(shares["proxy"] > shares["decoy"])
    print_table(["Runs", "Proxy above decoy"], [[len(seeds), f"{np.mean(first):.0%}"]])


def speed(repeats):
    table = flagged_adult().drop("score", "age-band")
    matrix = standardised_features(table)
    forest, _ = timed(lambda: IsolationForest(random_state=0).fit(matrix), repeats, warm_up=True)
    roles = {"protected": "sex", "flag": "flag", "features": table.drop("sex", "flag").columns}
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
    parts = [hard_cases, direct_effects, designs, share_ranges, proxies]
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--only", choices=[*(part.__name__ for part in parts), "speed", "shap"])
    arguments = parser.parse_args()
    compas()
    runs = 1 if arguments.quick else arguments.runs
    for part in [share_ranges] if arguments.quick else parts:
        if arguments.only in (None, part.__name__):
            part(range(arguments.first_seed, arguments.first_seed + runs))
    if not arguments.quick and arguments.only in (None, "speed"):
        speed(repeats=5)
    if find_spec("shap") and arguments.only in (None, "shap"):
        against_shap()


if __name__ == "__main__":
    main()
