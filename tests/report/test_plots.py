import io

import pages
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from pages import from_counts, result_of

import fairflag

pytestmark = pytest.mark.filterwarnings("ignore:Glyph|Matplotlib currently:UserWarning")


def drawn(result, kind):
    ax = Figure().add_subplot()
    assert result.plot(ax=ax, kind=kind) is ax
    ax.figure.savefig(io.BytesIO(), format="svg")
    return ax


def test_findings_are_drawn_with_their_ranges_against_the_tolerance():
    result = result_of(pages.controlled)
    [finding] = result.findings
    places = [list(line.get_xdata()) for line in drawn(result, "findings").lines]
    assert [finding.ratio_low, finding.ratio_high] in places
    assert all(place in places for place in ([finding.ratio], [finding.raw_ratio], [1.25, 1.25]))


def test_an_infinite_ratio_runs_off_the_axis():
    ax = drawn(from_counts(["sex"], ("F", 50, 950), ("M", 0, 1000)), "findings")
    [arrow] = [line for line in ax.lines if line.get_marker() == ">"]
    assert arrow.get_xdata() == ax.get_xlim()[1]


@pytest.mark.parametrize("kind", ["findings", "values", "heat_map"])
def test_users_text_is_not_read_as_mathematics(kind):
    ax = drawn(result_of(pages.hostile), kind)
    labels = [label for label in ax.get_yticklabels() if "$" in label.get_text()]
    assert labels
    assert not any(label.get_parse_math() for label in labels)


def test_the_frontier_is_drawn_with_the_settings():
    result = result_of(pages.intersection)
    tests = result.descriptor_tests
    lines = {line.get_label(): line for line in drawn(result, "frontier").lines}
    drawn_points = set(map(tuple, lines["These flags"].get_xydata()))
    assert drawn_points and drawn_points <= {(p.beta, p.alpha) for p in tests.frontier.points}
    assert list(lines["Settings"].get_xdata()) == [setting.beta for setting in tests.settings]


def test_a_comparison_is_drawn_against_fidelity_and_accuracy():
    comparison = result_of(pages.comparison)
    for kind, measure in [
        ("fidelity", lambda m: m.group_fidelity),
        ("accuracy", lambda m: m.accuracy.detected),
    ]:
        ax = drawn(comparison, kind)
        points = list(map(tuple, ax.lines[0].get_xydata()))
        assert {label.get_text() for label in ax.texts} == {m.title for m in comparison.methods}
        assert points == [(measure(method), method.fairness.value) for method in comparison.methods]


def test_a_plot_makes_its_own_axes():
    pyplot.switch_backend("agg")
    ax = result_of(pages.coin_flips).plot()
    assert ax.figure is pyplot.gcf()
    pyplot.close(ax.figure)


@pytest.mark.parametrize(("kind", "message"), [("heat_map", "two attributes"), ("pie", "one of")])
def test_a_plot_that_cannot_be_drawn_is_refused(kind, message):
    with pytest.raises(fairflag.InputError, match=message):
        result_of(pages.misses).plot(kind=kind)
