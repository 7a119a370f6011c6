"""The page of estimators, from their docstrings and signatures."""

import inspect
from collections.abc import Iterator

from fairflag.detectors import Detector
from manual.reference.docstrings import Docstring, as_code, call_block, method_rows
from manual.reference.markdown import link, paragraph, table
from manual.reference.public import public_names

OPENING = """Import these from `fairflag.detectors`. They follow scikit-learn's conventions, and all
but `OddBall` share the parameters, attributes and methods of [`Detector`](#detector). The lesson on
[detectors](../detectors.md) says how to choose among them."""


def estimators_page() -> Iterator[str]:
    yield "# Estimators"
    yield paragraph(OPENING)
    estimators = [
        subject
        for module, _, subject in public_names()
        if module == "fairflag.detectors" and inspect.isclass(subject) and subject is not Detector
    ]
    summaries = [(link(each.__name__), Docstring(each).summary) for each in estimators]
    yield table(["Estimator", "What it does"], summaries)
    for estimator in [Detector, *estimators]:
        yield from _entry(estimator)


def _entry(estimator: type) -> Iterator[str]:
    docstring = Docstring(estimator)
    yield f"## {estimator.__name__}"
    yield call_block(estimator.__name__, estimator)
    yield from docstring.description()
    for section in ("Parameters", "Attributes"):
        rows = [(as_code(names), meaning) for names, meaning in docstring.entries(section).items()]
        yield table([section.removesuffix("s"), "Meaning"], rows)
    yield table(["Method", "What it does"], method_rows(estimator))
    yield docstring.example()
