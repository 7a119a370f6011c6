"""The names that the reference describes. All others are internal."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

# Each of these lists its public names in `__all__`.
PACKAGES = [
    "fairflag",
    "fairflag.descriptors",
    "fairflag.detectors",
    "fairflag.scoring",
    "fairflag.metrics",
    "fairflag.datasets",
]
SINGLE_NAMES = [
    "fairflag.progress.listening",
    "fairflag.report.privacy.document.under_one_rule",
    "fairflag.settings.answers.with_answer",
    "fairflag.tabulation.procedure.asking_together",
]


def public_names() -> Iterator[tuple[str, str, Any]]:
    """Each function and class once, after the module to import it from and its name."""
    places = [(package, name) for package in PACKAGES for name in import_module(package).__all__]
    places += [tuple(path.rsplit(".", 1)) for path in SINGLE_NAMES]
    seen = set()
    for module, name in places:
        subject = getattr(import_module(module), name)
        if callable(subject) and subject not in seen:
            seen.add(subject)
            yield module, name, subject
