import numpy as np
import polars as pl
import pytest
from extracts import extract_of, messy_claims

import fairflag
from fairflag.modelling.comparing.splitting import audit_held_out, split_by_turns, top_flags

CLAIMS = messy_claims(900).with_columns(person=pl.int_range(pl.len()) // 3)


def hold_out(extract, share, seed):
    return split_by_turns(extract, share, 1, seed)[0].judged


@pytest.mark.parametrize(
    ("share", "most", "sizes"),
    [
        (0.3, 5, [270, 270, 270, 90]),
        (0.3, 2, [270, 270]),
        (0.33, 5, [297] * 3),
        (0.5, 5, [450] * 2),
    ],
)
def test_no_row_is_judged_twice_nor_by_a_model_that_saw_it(share, most, sizes):
    splits = split_by_turns(extract_of(CLAIMS, {"protected": "sex"}), share, most, seed=0)
    assert [split.judged.sum() for split in splits] == sizes
    assert np.sum([split.judged for split in splits], axis=0).max() == 1
    for training, judged in splits:
        assert not (training & judged).any()
        assert training.sum() == round(900 * (1 - share))


def test_each_group_and_outcome_gives_its_share():
    held = hold_out(extract_of(CLAIMS, {"protected": "sex", "label": "fraud"}), 0.3, seed=0)
    strata = CLAIMS.with_columns(held=held).group_by("sex", "fraud").agg(pl.sum("held"), pl.len())
    assert (strata["held"] - 0.3 * strata["len"]).abs().max() < 1


def test_the_seed_alone_decides_the_split():
    extract = extract_of(CLAIMS, {"protected": "sex"})
    first, again, other = (hold_out(extract, 0.5, seed) for seed in (0, 0, 1))
    assert (first == again).all()
    assert 0.4 < (first == other).mean() < 0.6


def test_a_persons_rows_stay_together_and_count_once():
    people = CLAIMS.with_columns(pl.first("sex").over("person"))
    extract = extract_of(people, {"protected": "sex"}, unit="person")
    held = hold_out(extract, 0.3, seed=0)
    assert set(held.reshape(-1, 3).sum(axis=1)) == {0, 3}
    assert audit_held_out(extract, held, np.arange(270) < 30).rows == 90


def test_the_audit_is_that_of_the_held_out_rows_under_the_same_ranges():
    roles = {"protected": ["sex", "age"], "bins": {"age": list(range(21, 66, 4))}}
    extract = extract_of(CLAIMS, roles)
    held = hold_out(extract, 0.5, seed=0)
    flags = (CLAIMS["age"].cast(int) < 29).to_numpy()[held]
    found = audit_held_out(extract, held, flags)
    expected = fairflag.audit(CLAIMS.filter(held), flag=flags, **roles)
    assert found.cells.attributes == expected.cells.attributes
    assert found.findings == expected.findings != ()


def test_a_split_with_an_empty_side_is_refused():
    with pytest.raises(fairflag.InputError, match="too few rows"):
        hold_out(extract_of(CLAIMS.head(30), {"protected": "sex"}), 0.01, seed=0)


def test_a_small_tie_is_settled_by_lot_and_a_large_one_stays_together():
    scores = np.repeat([3.0, 2.0, 1.0], [90, 20, 890])
    flags = top_flags(scores, 100)
    assert (flags[:90].sum(), flags[90:110].sum(), flags[110:].sum()) == (90, 10, 0)
    assert not flags[90:100].all()  # The order of the file must not choose.
    assert top_flags(scores, 200).sum() == 110
