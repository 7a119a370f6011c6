"""Train one detector on all the rows of a table."""

from typing import Any

import numpy as np

from fairflag.errors import InputError, mention
from fairflag.modelling import methods
from fairflag.modelling.extract import read_extract
from fairflag.modelling.methods import DROPPER, FOREST, RESCORER, Method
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
    detector = method.build(settings.contamination, settings.seed, settings.tolerance)
    extract = read_extract(data, settings, scores=as_list(settings.score))
    everyone = np.ones(extract.rows, np.bool_)
    return FittedModel(run_trial(method, detector, extract, everyone, everyone), extract)


def _method_asked_for(settings: FitSettings) -> Method:
    """The method, around its base. Settings that it could not use are refused."""
    method = methods.find_method(settings.method or (RESCORER if settings.score else "fairod"))
    if method.name != RESCORER and (settings.score or settings.tolerance is not None):
        raise InputError(
            f"{mention('score')} and {mention('tolerance')} need {mention('method', RESCORER)}."
        )
    if settings.base and (settings.score or method.name not in (RESCORER, DROPPER)):
        raise InputError(
            f"{mention('base')} needs {mention('method', RESCORER)} or {DROPPER}, and no "
            f"{mention('score')}."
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
    return method.around(methods.find_base(settings.base or FOREST))
