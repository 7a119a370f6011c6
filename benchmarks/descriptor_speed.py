"""Time the descriptor searches beside CP-SAT on the same cells, and the two wide Adult proofs."""

import math
import statistics

import numpy as np
import polars as pl

from benchmarks.adult import FIVE, NINE, SIX, flagged_adult
from benchmarks.printing import duration, option_parser, print_table, timed
from fairflag import audit, find_descriptor, frontier, tabulate
from fairflag.descriptors.finding import as_result, query_for
from fairflag.descriptors.integer_program import integer_program, solve_with_cp_sat
from fairflag.descriptors.problem import Problem

AMPLE = 10**12
PROVED = ("optimal", "infeasible")


def adult(attributes):
    return tabulate(flagged_adult(), protected=attributes, flag="flag")


def binary_columns(rows=2_000, columns=100, seed=0):
    """Sparse columns of unequal density. Ten of them raise the odds of a flag."""
    rng = np.random.default_rng(seed)
    ones = rng.random((rows, columns)) < rng.uniform(0.01, 0.1, columns)
    risk = ones[:, :10].sum(axis=1) + rng.normal(size=rows)
    frame = pl.DataFrame(ones.astype(int), [f"p{number:03}" for number in range(columns)])
    return tabulate(frame, protected=frame.columns, flag=risk >= np.quantile(risk, 0.95))


def cp_sat(cells, binary, alpha, beta, objective, limit):
    """CP-SAT's answer and time. Laying out its matrix is not counted."""
    problem = Problem(cells, binary=binary)
    program = integer_program(query_for(problem, alpha, beta, objective))
    seconds, answer = timed(
        lambda: solve_with_cp_sat(program, AMPLE, f"max_time_in_seconds:{limit}")
    )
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


def settings_of(cells, binary):
    """α a quarter above the best found, at it, and a fifth below, for half the flagged missed."""
    beta = int(cells.flagged.sum()) // 2
    alpha = frontier(cells, binary=binary, budget=200_000_000).alpha_at(beta)
    return {
        "easy": (alpha * 5 // 4, beta),
        "tight": (alpha, beta),
        "infeasible": (alpha * 4 // 5, beta),
    }


def outcome(result):
    return result.status if result.size is None else f"{result.status}, {result.size}"


def single_queries(quick, limit):
    tables = {"Adult, five": (adult(FIVE), False)}
    if not quick:
        tables |= {"Adult, nine": (adult(NINE), False), "100 binary": (binary_columns(), True)}
    rows, ratios = [], []
    for name, (cells, binary) in tables.items():
        for kind, (alpha, beta) in settings_of(cells, binary).items():
            for objective in ("min",) if quick or kind == "infeasible" else ("min", "max"):
                query = {"alpha": alpha, "beta": beta, "objective": objective, "binary": binary}
                find_descriptor(cells, **query, budget=10**7)
                ours, found = timed(lambda c=cells, q=query: find_descriptor(c, **q))
                theirs, peer = cp_sat(cells, binary, alpha, beta, objective, limit)
                if found.status in PROVED and peer.status in PROVED:
                    assert found.size == peer.size, f"{name} {query}: {found!r} and {peer!r}"
                # An unproved answer wins nothing, however soon it comes.
                ratios.append(theirs / ours if found.status in PROVED else min(theirs / ours, 1))
                sides = duration(ours), outcome(found), duration(theirs), outcome(peer)
                rows.append([name, kind, objective, *sides, f"{ratios[-1]:,.1f}"])
    mean = math.exp(statistics.mean(map(math.log, ratios)))
    rows.append(["Geometric mean", *[""] * 6, f"{mean:,.1f}"])
    header = ["Table", "Setting", "Objective", "fairflag", "Answer", "CP-SAT", "Answer", "Ratio"]
    print_table(header, rows, f"Single queries, with CP-SAT stopped after {limit:g} s")


def wide_proofs(quick):
    cells, wider = adult(SIX), adult(SIX if quick else NINE)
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
    parser.add_argument("--limit", type=float, default=10, help="seconds for each run of CP-SAT")
    options = parser.parse_args()
    limit = min(options.limit, 2) if options.quick else options.limit
    whole_frontier(options.quick, limit)
    single_queries(options.quick, limit)
    wide_proofs(options.quick)


if __name__ == "__main__":
    main()
