"""Davidson and Ravi's tests, as a section of an audit's report."""

from fairflag.descriptors import Descriptor, Frontier, SettingTest
from fairflag.report import descriptor_wording as wording
from fairflag.report.audit.view import AuditView
from fairflag.report.blocks import Form, Plot, Section, Table
from fairflag.report.figures import count, percent

NEARLY_ALL = 0.99


def descriptor_section(view: AuditView, form: Form, in_full: bool) -> Section:
    """One plain answer. `in_full` adds the paper's results, but for those that cover everyone."""
    tests, least, words = view.result.descriptor_tests, view.result.min_group, view.words
    frontier, rounding = wording.rounded(tests.frontier, least)
    most = NEARLY_ALL * tests.unflagged
    sentences, settings = _answer(view, tests.frontier), []
    if in_full:
        alpha = tests.least_alpha if (tests.least_alpha.value or 0) < most else None
        beta = tests.least_beta if tests.flagged < most else None
        sentences += wording.frontier_sentences(tests.frontier, [alpha, beta], least) + tests.notes
        settings = [each for each in tests.settings if (each.result.unflagged_covered or 0) < most]
    plot = Plot("The best descriptors, beside chance", "frontier", (frontier, settings), 3.3)
    rows = [_row(view, f"{n}. {each.title}", each, form) for n, each in enumerate(settings, 1)]
    table = Table.of("The paper's settings", rows, "It asks for one that", "Result")
    lead = (
        "A descriptor is a list of protected values joined by “or”. A good one leaves out few "
        f"{words.flagged} and covers few others. Each dot is one, and beats chance if it is below "
        "the grey band. The verdict does not depend on this test, which is Davidson and Ravi's."
    )
    blocks = [sentences if in_full else sentences + rounding, plot, *([table] if rows else [])]
    title = f"Do protected values describe who was {words.verb}?"
    return Section(title, blocks, lead, "Descriptors")


def _answer(view: AuditView, frontier: Frontier) -> list[str]:
    if frontier.chance is None:
        return ["Not known: this table is too large to compare with chance here."]
    if not (beyond := [point for point in frontier.points if point.beyond_chance]):
        return ["No better than chance. That does not rule out a disparity in a small group."]
    shares = {
        p.descriptor: (1 - p.beta / frontier.flagged, p.alpha / frontier.unflagged) for p in beyond
    }
    simplest = min(shares, key=lambda each: (len(each), shares[each][1] - shares[each][0]))
    said = ["Yes, better than chance. That does not establish the cause."]
    if text := _released(view, simplest):
        own, other = map(percent, shares[simplest])
        covers = f"“{text}” covers {own} of {view.words.flagged} and {other} of the others."
        said.append(f"{covers} These shares are raw." if view.design.stratified else covers)
    return said


def _row(view: AuditView, title: str, setting: SettingTest, form: Form) -> dict[str, str]:
    result, said = setting.result, f"{setting.outcome.capitalize()}."
    if result.descriptor and result.chance and 20 * result.chance.found > result.chance.shuffles:
        said = f"No evidence: chance gives one too, in {setting.chance_text}."
    elif result.descriptor:
        text = _released(view, result.descriptor)
        said = f"Found: {text}." if text else f"Found. {wording.WITHHELD}"
        said += f" By chance: {setting.chance_text}."
    row = {"Setting": title, "α": count(setting.alpha), "β": count(setting.beta)}
    asks = {} if form == "text" else {"It asks for one that": setting.explanation}
    return row | asks | {"Result": said}


def _released(view: AuditView, descriptor: Descriptor) -> str:
    """The descriptor in words, unless its counts would expose a small group."""
    if not view.disclosure.release({0: descriptor.covers(view.cells)}, [0]):
        return ""
    named = wording.without_rare_values(descriptor, view.cells, view.result.min_group).to_dict()
    return ", or ".join(view.group({name: values}) for name, values in named.items())
