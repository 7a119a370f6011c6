import json
from dataclasses import replace

import naive_descriptors as naive
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairflag import InputError, find_descriptor, tabulate
from fairflag.descriptors.results.descriptor import ChanceCount

TABLE_1 = pl.DataFrame(
    {
        "gender": ["Male", "Female"] * 4,
        "status": ["Married", "Unmarried"] * 2 + ["Unmarried", "Married"] * 2,
        "flag": [1] * 4 + [0] * 4,
    }
)
JOBS = pl.DataFrame(
    {
        "job": ["a", "a", "b", "b", "c", "c", None, None],
        "flag": [1, 0] * 4,
        "people": [60, 40, 25, 75, 10, 590, 5, 195],
    }
)


def in_jobs(**options):
    return find_descriptor(JOBS, protected=["job"], flag="flag", count="people", **options)


def random_people(seed, sizes, count):
    rng = np.random.default_rng(seed)
    columns = {
        f"p{at}": rng.integers(size, size=count).astype(str) for at, size in enumerate(sizes)
    }
    flags = rng.random(count) < rng.random(sizes[0])[columns["p0"].astype(int)] ** 2
    flags[:2] = True, False
    return columns, flags


def position_of(descriptor, names):
    return [names.index(frozenset(zip(*term, strict=True))) for term in descriptor.terms]


@pytest.mark.parametrize(("solver", "examples"), [("search", 120), ("ilp", 40)])
def test_equals_trying_every_descriptor_through_a_chain_of_exclusions(solver, examples):
    @settings(max_examples=examples)
    @given(
        seed=st.integers(0, 10**6),
        shape=st.sampled_from([((3, 4), 1), ((2, 2, 3), 1), ((7,), 1), ((2, 2), 2)]),
        count=st.integers(4, 40),
        shares=st.tuples(st.floats(0, 1), st.floats(0, 0.9)),
        objective=st.sampled_from(["min", "max", "any"]),
    )
    def check(seed, shape, count, shares, objective):
        sizes, cross = shape
        columns, flags = random_people(seed, sizes, count)
        names, matrix = naive.one_hot(columns, cross)
        cells = tabulate(pl.DataFrame(columns), protected=list(columns), flag=flags)
        alpha = int(shares[0] * (~flags).sum())
        beta = int(shares[1] * flags.sum())
        query = {"alpha": alpha, "beta": beta, "objective": objective, "cross": cross}
        earlier = []
        for _ in range(3):
            result = find_descriptor(cells, **query, exclude=earlier, solver=solver)
            excluded = [position_of(each.descriptor, names) for each in earlier]
            goal = "max" if objective == "max" else "min"
            size = naive.best_size(matrix, ~flags, flags, alpha, beta, goal, excluded)
            assert result.status == ("infeasible" if size is None else "optimal")
            if size is None:
                return
            terms = position_of(result.descriptor, names)
            covered = matrix[:, terms].any(axis=1)
            assert objective == "any" or (result.size, result.gap) == (size, 0)
            assert result.flagged_covered == (covered & flags).sum() >= flags.sum() - beta
            assert result.unflagged_covered == (covered & ~flags).sum() <= alpha
            assert not any(naive.repeats(matrix, terms, each) for each in excluded)
            earlier.append(result)

    check()


def test_the_papers_table_1_needs_crossed_terms():
    roles = {"protected": ["gender", "status"], "flag": "flag"}
    assert find_descriptor(TABLE_1, **roles).status == "infeasible"
    document = find_descriptor(TABLE_1, **roles, cross=2).to_dict()
    assert document["descriptor"] == {
        "gender & status": [["Female", "Unmarried"], ["Male", "Married"]]
    }
    assert (document["status"], document["size"]) == ("optimal", 2)
    again = find_descriptor(TABLE_1, **roles, cross=2, exclude=document["descriptor"])
    assert again.status == "infeasible"


def reduction(theorem, sets, universe):
    """The paper's table for a set cover problem, with its β."""
    last = len(sets)
    flagged = [[element in each for each in sets] + [0] for element in range(universe)]
    unflagged = [[0] * (last + 1)] * universe
    if theorem >= 3:
        unflagged = np.eye(last + 1)[np.minimum(range(1 + max(universe**2, 2 * last)), last)]
    if theorem == 4:
        flagged += [[0] * last + [1]] * universe
    frame = pl.DataFrame(np.vstack([flagged, unflagged]).astype(int))
    flags = np.arange(len(frame)) < len(flagged)
    return tabulate(frame, protected=frame.columns, flag=flags), universe * (theorem == 4)


@pytest.mark.parametrize("solver", ["search", "ilp"])
@pytest.mark.parametrize("seed", range(4))
def test_the_papers_reductions_from_set_cover(solver, seed):
    rng = np.random.default_rng(seed)
    sets = [{*rng.choice(12, 3).tolist(), at, 11 - at % 2} for at in range(10)]
    fewest = naive.smallest_set_cover(range(12), sets)
    cells, _ = reduction(2, sets, 12)
    assert find_descriptor(cells, binary=True, solver=solver).size == fewest
    assert find_descriptor(cells, binary=True, solver=solver, objective="max").size == 10
    for theorem in (3, 4):
        cells, beta = reduction(theorem, sets, 12)
        query = {"binary": True, "solver": solver, "beta": beta}
        assert find_descriptor(cells, alpha=fewest, **query).size == fewest
        assert find_descriptor(cells, alpha=fewest - 1, **query).status == "infeasible"


def test_the_largest_vod_needs_no_search():
    frame = pl.DataFrame({"p": list("abcdd"), "q": list("xxyyz"), "flag": [1, 1, 1, 0, 0]})
    result = find_descriptor(frame, protected=["p", "q"], flag="flag", objective="max", budget=0)
    assert result.status == "optimal"
    assert result.descriptor.to_dict() == {"p": ["a", "b", "c"], "q": ["x"]}


def test_coverage_and_its_probabilistic_reading():
    result = in_jobs(alpha="120%", beta="15%")
    assert (result.alpha, result.beta) == (120, 15)
    assert (result.f_cover, result.g_anti_cover) == (0.85, 115 / 900)
    assert (result.rate_covered, result.rate_overall) == (85 / 200, 0.1)
    assert result.to_frame().rows() == [("job", ["a"], 60, 40), ("job", ["b"], 25, 75)]
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False)) == result.to_dict()
    assert "job is a or b" in str(result)


@pytest.mark.parametrize(
    ("preset", "given", "expected"),
    [
        ("vod", {}, (0, 0)),
        ("outlier-normal", {}, (100, 0)),
        ("outlier-population", {}, (90, 0)),
        ("subset-outlier-normal", {"beta": 40}, (60, 40)),
        ("subset-outlier-population", {"beta": "40%"}, (54, 40)),
        ("disparate-impact", {"alpha": 7}, (7, 55)),
    ],
)
def test_presets(preset, given, expected):
    result = in_jobs(preset=preset, **given)
    assert (result.alpha, result.beta) == expected


@pytest.mark.parametrize(
    "exclude", ["job=a", " JOB = A", ("job", "a"), ("job", ["a"]), [{"job": ["a"]}]]
)
def test_a_single_value_can_be_excluded(exclude):
    assert in_jobs(alpha=900, beta=75, exclude=exclude).descriptor.to_dict() == {"job": ["b"]}


def test_missing_is_a_value():
    assert in_jobs(alpha=900).descriptor.to_dict() == {"job": ["a", "b", "c", None]}
    for exclude in ("job=", "job=(missing)", ("job", None)):
        assert in_jobs(alpha=900, exclude=exclude).status == "infeasible"


def test_an_exclusion_rules_out_rewording_and_padding_but_not_a_wider_group():
    frame = pl.DataFrame(
        {
            "pregnant": ["yes"] * 4 + ["no"] * 8,
            "ward": ["maternity"] * 4 + ["general"] * 7 + ["day"],
            "sex & gender": ["F"] * 6 + ["M"] * 6,
            "flag": [1] * 4 + [0] * 8,
        }
    )
    query = {"protected": frame.columns[:3], "flag": "flag", "exclude": ["pregnant=yes"]}
    assert find_descriptor(frame, **query, alpha=1).status == "infeasible"
    wider = find_descriptor(frame, **query, alpha=2, cross=2)
    assert wider.descriptor.to_dict() == {"sex & gender": ["F"]}
    query["exclude"].append(wider)
    assert find_descriptor(frame, **query, alpha=2).status == "infeasible"


@pytest.mark.parametrize("objective", ["min", "max", "any"])
@pytest.mark.parametrize("exclude", [None, {"p0": ["0", "1"]}])
def test_a_spent_budget_never_reads_as_infeasible(objective, exclude):
    columns, flags = random_people(5, (8, 8, 8, 8), 4000)
    flags = np.random.default_rng(0).permutation(flags)
    cells = tabulate(pl.DataFrame(columns), protected=list(columns), flag=flags)
    query = {"alpha": int(0.48 * (~flags).sum()), "beta": "50%", "exclude": exclude}
    best = find_descriptor(cells, **query, objective=objective)
    results = [
        find_descriptor(cells, **query, objective=objective, budget=budget)
        for budget in (0, 500_000, 3_000_000)
    ]
    assert best.status == "optimal"
    assert results[0].status == "unknown"
    for result in results:
        assert result.status != "infeasible"
        if result.gap is not None:
            assert abs(result.size - best.size) <= result.gap


def test_chance_counts_the_shuffles_with_a_descriptor():
    assert in_jobs(alpha=40, beta=40, chance=True).chance.found == 0
    everyone = in_jobs(alpha=900, chance=True)
    assert everyone.chance.found == everyone.chance.shuffles
    assert "no evidence" in " ".join(str(everyone).split())


def test_shuffles_that_were_not_settled_do_not_read_as_evidence():
    result = replace(in_jobs(alpha=40, beta=40), chance=ChanceCount(39, 0, 30))
    text = " ".join(str(result).split())
    assert "0 of 39 shuffles (with 30 of the others not settled)" in text
    assert "Too many were not settled" in text


def test_a_population_sample_gives_no_rate():
    result = in_jobs(alpha=40, beta=40, population_sample=True)
    assert (result.f_cover, result.rate_covered, result.rate_overall) == (0.6, None, None)
    assert "overall" not in str(result)
    with pytest.raises(InputError, match="only a sample"):
        in_jobs(preset="outlier-normal", population_sample=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": -1}, "`alpha` must be"),
        ({"alpha": float("nan")}, "`alpha` must be"),
        ({"beta": 0.2}, "such as 20%"),
        ({"beta": "1,5"}, "`beta` must be"),
        ({"beta": True}, "`beta` must be"),
        ({"preset": "fair"}, "vod, outlier-normal"),
        ({"preset": "vod", "alpha": 3}, "sets alpha itself"),
        ({"preset": "disparate-impact"}, "Give `alpha`"),
        ({"objective": "best"}, "min, max, any"),
        ({"solver": "gurobi"}, "search, ilp"),
        ({"cross": 0}, "`cross` must be"),
        ({"seed": -1}, "`seed` must be"),
        ({"binary": True}, "'job' holds 'a'"),
        ({"exclude": "job"}, "attribute=value"),
        ({"exclude": "sex=F"}, "protected attributes are job"),
        ({"exclude": "job=z"}, "values are a, b, c"),
        ({"export": "model.txt"}, r"\.lp or \.mps"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        in_jobs(**options)


def test_too_many_crossed_terms_are_refused():
    columns, flags = random_people(0, (2,) * 400, 30)
    with pytest.raises(InputError, match="too many to search"):
        find_descriptor(pl.DataFrame(columns), protected=list(columns), flag=flags, cross=2)


def exported(path, **options):
    """Counts of eight digits, and an α that a writer which rounds would get wrong."""
    many = JOBS.with_columns(pl.col("people") * 123_457)
    query = {"alpha": 235 * 123_457 - 1, "beta": "40%", "exclude": {"job": ["a", "b"]}}
    roles = {"protected": ["job"], "flag": "flag", "count": "people"}
    result = find_descriptor(many, **roles, **query | options, export=path)
    return result, path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "optimum"),
    [({}, 1), ({"objective": "max"}, -1), ({"objective": "max", "alpha": 235 * 123_457}, -2)],
)
def test_an_mps_file_has_the_same_optimum(tmp_path, options, optimum):
    from ortools.linear_solver.python import model_builder

    result, text = exported(tmp_path / "model.mps", **options)
    model = model_builder.Model()
    solver = model_builder.Solver("sat")
    assert model.import_from_mps_string(text)
    assert solver.solve(model) == model_builder.SolveStatus.OPTIMAL
    assert (solver.objective_value, result.size) == (optimum, abs(optimum))


def test_an_lp_file_names_its_terms_and_keeps_every_digit(tmp_path):
    _, text = exported(tmp_path / "model.LP")
    assert text.startswith("\\ x0: job is a\n")
    assert "Minimize\n size: +1 x0 +1 x1 +1 x2 +1 x3\nSubject To\n r0: +1 x0 -1 y0 <= 0\n" in text
    assert ": +4938280 y0 +9259275 y1 +72839630 y2 +24074115 y3 <= 29012394\n" in text
    assert text.endswith(" w1\nEnd\n")


def test_cp_sat_gives_the_same_one_of_many_best_descriptors_on_a_rerun():
    pytest.importorskip("ortools.linear_solver.python.model_builder")
    rng = np.random.default_rng(0)
    people = {name: rng.choice(list("abcdefgh"), 60) for name in ("job", "town", "faith")}
    cells = tabulate(people, protected=list(people), flag=rng.random(60) < 0.3)
    setting = {"alpha": 30, "beta": 10, "objective": "max", "solver": "ilp"}
    results = [find_descriptor(cells, **setting) for _ in range(6)]
    assert results[0].status == "optimal"
    assert len({result.descriptor for result in results}) == 1


def test_a_percentage_is_rounded_down():
    people = {"job": list("aabb"), "alert": [1, 1, 1, 0]}
    assert find_descriptor(people, protected=["job"], flag="alert", beta="99%").beta == 2
