import pytest

import fairflag


@pytest.mark.slow
def test_a_comparison_says_when_parity_costs_the_order(data_folder):
    comparison = fairflag.compare(
        data_folder / "compas/compas-scores-two-years.csv",
        protected=["race", "sex"],
        label="two_year_recid",
        methods=["fairod", "rescorer"],
    )
    assert comparison["fairod"].top_overlap >= 1 / 3
    text = " ".join(str(comparison).split())
    assert "It kept the order" in text
    assert "It may detect much less" in text
