"""Train one detector on all the rows of a table."""

from typing import Any

import numpy as np

from fairflag.arguments import TOLERANCE
from fairflag.errors import InputError, mention
from fairflag.modelling import methods
from fairflag.modelling.extract import read_extract
from fairflag.modelling.methods import (
    DROPPER,
    FAIROD,
    GROUP_THRESHOLDS,
    RESCORER,
    TAKE_A_TOLERANCE,
    Method,
)
from fairflag.modelling.result import FittedModel
from fairflag.modelling.trials import run_trial
from fairflag.settings.declaring import takes
from fairflag.settings.kinds import as_list
from fairflag.settings.training import FitSettings


@takes(FitSettings)
def fit(data: Any, settings: FitSettings) -> FittedModel:
    """Choose a table's features, and train a detector on them that flags groups evenly.

    Parameters
    ----------
    data
        A path or any data frame. It is read into memory.
    settings

    Examples
    --------
    >>> from fairflag.datasets import simulate_claims
    >>> claims = simulate_claims(2000).drop("age")
    >>> model = fit(claims, protected=["sex", "birthplace"], method="deviation")
    >>> model.left_out["fraud"], int((model.detector.predict(claims) == -1).sum())
    ('looks like an outcome or a decision', 100)
    """
    method = _method_asked_for(settings)
    detector = method.build(settings.contamination, settings.seed, settings.tolerance or TOLERANCE)
    extract = read_extract(data, settings, scores=as_list(settings.score))
    everyone = np.ones(extract.rows, np.bool_)
    trial = run_trial(method, detector, extract, everyone, everyone)
    return FittedModel(trial, extract, settings.hide_under)


def _method_asked_for(settings: FitSettings) -> Method:
    """The method, around its base. Settings that it could not use are refused."""
    usual = RESCORER if settings.score else FAIROD
    method = methods.find_method(usual if settings.method is None else settings.method)
    if method.name not in TAKE_A_TOLERANCE and (settings.score or settings.tolerance is not None):
        raise InputError(
            f"{mention('score')} and {mention('tolerance')} need {mention('method', RESCORER)} or "
            f"{GROUP_THRESHOLDS}."
        )
    if settings.base is not None and (settings.score or not method.takes_a_base):
        raise InputError(
            f"{mention('base')} needs {mention('method', RESCORER)}, {DROPPER} or "
            f"{GROUP_THRESHOLDS}, and no {mention('score')}."
        )
    if not method.scores_new_rows:
        raise InputError(
            f"{method.title} cannot score new rows, so it has no model to save. `compare` runs "
            f"it, with {mention('methods', [method.name])}."
        )
    if method.uses_groups != "never" and not settings.protected:
        example = mention("protected", ["sex", "age"])
        raise InputError(f"Name the attributes to even out, as in {example}.")
    if settings.score:
        return method.around(methods.column_method(settings.score, settings.low_is_outlier))
    return method.around(None if settings.base is None else methods.find_base(settings.base))
