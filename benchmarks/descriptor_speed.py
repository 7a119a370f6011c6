"""Time the descriptor searches beside CP-SAT on the same cells, and the two wide Adult proofs."""

import statistics

import numpy as np
import polars as pl

from benchmarks.adult import FIVE, NINE, SIX, flagged_adult
from benchmarks.printing import duration, option_parser, print_table, timed
from fairflag import audit, find_descriptor, frontier, tabulate
from fairflag.datasets.public import load_ads
from fairflag.descriptors.finding import as_result
from fairflag.descriptors.integer_program import integer_program, solve_with_cp_sat
from fairflag.descriptors.problem import Problem
from fairflag.threads import core_count

AMPLE = 10**12
# CP-SAT is timed at its fastest. With fewer workers it drops strategies, and is slower.
FULL_PORTFOLIO = 8
PROVED = ("optimal", "infeasible")
HEADER = ["Table", "α", "β", "Objective", "fairflag", "Answer", "CP-SAT", "Answer", "Ratio"]


def adult(attributes):
    return tabulate(flagged_adult(), protected=attributes, flag="flag")


def binary_columns(rows=2_000, columns=100, seed=0):
    """Sparse columns of unequal density. Ten of them raise the odds of a flag."""
    rng = np.random.default_rng(seed)
    ones = rng.random((rows, columns)) < rng.uniform(0.01, 0.1, columns)
    risk = ones[:, :10].sum(axis=1) + rng.normal(size=rows)
    return binary_cells(ones, risk >= np.quantile(risk, 0.95))


def binary_cells(ones, flags):
    frame = pl.DataFrame(ones.astype(int), orient="row")
    return tabulate(frame, protected=frame.columns, flag=flags)


def cp_sat(cells, binary, alpha, beta, objective, limit):
    """CP-SAT's answer and time. Laying out its matrix is not counted."""
    problem = Problem(cells, binary=binary)
    program = integer_program(problem.query(alpha, beta, objective))
    parameters = f"num_workers:{max(core_count(), FULL_PORTFOLIO)} max_time_in_seconds:{limit}"
    seconds, answer = timed(lambda: solve_with_cp_sat(program, AMPLE, parameters))
    options = {"alpha": alpha, "beta": beta, "objective": objective}
    return seconds, as_result(problem, answer, options)


def whole_frontier(quick, limit):
    """CP-SAT is asked only to confirm each point, which is less work than finding it."""
    cells = adult(FIVE)
    ours, traced = timed(lambda: frontier(cells), repeats=3, warm_up=True)
    points = [traced.point_at(round(share * traced.flagged)) for share in np.arange(0, 1, 0.2)]
    times = []
    for point in points[-1:] if quick else points:
        seconds, result = cp_sat(cells, False, point.alpha - 1, point.beta, "any", limit)
        assert result.descriptor is None, f"CP-SAT beat the frontier at {point}"
        times.append(seconds)
    mean = statistics.mean(times)
    row = [
        len(traced.points),
        traced.complete,
        duration(ours),
        duration(mean),
        f"{mean / ours:.0f}",
    ]
    header = ["Points", "Proved", "Whole frontier", "CP-SAT, one point", "Ratio"]
    print_table(header, [row], "The frontier on five attributes")


def queries_of(cells, binary):
    """Settings above, at and below the best α found: missing nobody, and missing half."""
    traced = frontier(cells, binary=binary, budget=200_000_000)
    for point in traced.points[0], traced.point_at(traced.flagged // 2):
        easy = min(point.alpha * 5 // 4, (point.alpha + traced.unflagged) // 2)
        yield "easy", easy, point.beta, "min"
        yield "easy", easy, point.beta, "max"
        yield "tight", point.alpha, point.beta, "min"
        yield "infeasible", point.alpha * 4 // 5, point.beta, "min"


def outcome(result):
    return result.status if result.size is None else f"{result.status}, {result.size}"


def side_by_side(cells, binary, alpha, beta, objective, limit):
    """The cells of one row of a table, and the ratio of CP-SAT's time to ours."""
    query = {"alpha": alpha, "beta": beta, "objective": objective, "binary": binary}
    find_descriptor(cells, **query, budget=10**7)
    ours, found = timed(lambda: find_descriptor(cells, **query))
    theirs, peer = cp_sat(cells, binary, alpha, beta, objective, limit)
    if found.status in PROVED and peer.status in PROVED:
        assert found.size == peer.size, f"{query}: {found!r} and {peer!r}"
    # An unproved answer wins nothing, however soon it comes.
    ratio = theirs / ours if found.status in PROVED else min(theirs / ours, 1)
    at_least = "≥ " if found.status in PROVED and peer.status not in PROVED else ""
    sides = duration(ours), outcome(found), duration(theirs), outcome(peer)
    return [f"{alpha:,}", f"{beta:,}", objective, *sides, f"{at_least}{ratio:,.2f}"], ratio


def single_queries(quick, limit):
    tables = {"Adult, five": (adult(FIVE), False)}
    if not quick:
        tables |= {"Adult, nine": (adult(NINE), False), "100 binary": (binary_columns(), True)}
    rows = []
    ratios = []
    for name, (cells, binary) in tables.items():
        for kind, *query in list(queries_of(cells, binary))[:: 3 if quick else 1]:
            row, ratio = side_by_side(cells, binary, *query, limit)
            rows.append([f"{name}, {kind}", *row])
            ratios.append(ratio)
    rows.append(["Geometric mean", *[""] * 7, f"{statistics.geometric_mean(ratios):,.1f}"])
    print_table(HEADER, rows, f"Single queries, with CP-SAT stopped after {limit:g} s")


def worst_cases(limit):
    """Very sparse columns, where a linear relaxation is nearly exact and so suits CP-SAT."""
    ones, is_ad = load_ads()
    ads = binary_cells(ones, is_ad)
    traced = frontier(ads, binary=True, budget=10**9)
    everyone = traced.points[0]
    most = traced.point_at(traced.flagged // 4)
    three_sets_each = np.random.default_rng(0).permuted(
        np.tile(np.arange(100) < 3, (100, 1)), axis=1
    )
    set_cover = binary_cells(np.vstack([three_sets_each, np.zeros(100)]), np.arange(101) < 100)
    cases = [
        ("Ads, 1,555 binary", ads, everyone.alpha, everyone.beta, "max"),
        ("Ads, 1,555 binary", ads, most.alpha, most.beta, "min"),
        ("Set cover, 100 sets", set_cover, 0, 0, "min"),
    ]
    rows = [[name, *side_by_side(cells, True, *query, limit)[0]] for name, cells, *query in cases]
    print_table(HEADER, rows, "The worst cases found")


def wide_proofs(quick):
    cells = adult(SIX)
    wider = adult(SIX if quick else NINE)
    frontier_time, traced = timed(lambda: frontier(cells))
    audit(wider)
    box_time, result = timed(lambda: audit(wider, budget=AMPLE))
    box = result.search.best_box
    rows = [
        [
            "Whole frontier",
            6,
            duration(frontier_time),
            traced.complete,
            f"{len(traced.points)} points",
        ],
        [
            "Audit with the best box",
            len(wider.attributes),
            duration(box_time),
            box.proved,
            f"score {box.score:.2f}",
        ],
    ]
    print_table(["Work", "Attributes", "Time", "Proved", "Answer"], rows, "Proofs on Adult")


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--limit", type=float, default=5, help="seconds for each run of CP-SAT")
    options = parser.parse_args()
    limit = min(options.limit, 2) if options.quick else options.limit
    whole_frontier(options.quick, limit)
    single_queries(options.quick, limit)
    if not options.quick:
        worst_cases(limit)
    wide_proofs(options.quick)


if __name__ == "__main__":
    main()
