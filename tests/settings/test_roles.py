"""Roles that make no sense together are refused before any data are read."""

import json
import subprocess
import sys

import numpy as np
import pytest

from fairflag import InputError, tabulate
from fairflag.settings.roles import Roles

TABLE = {"sex": [*"FMF"], "age": [20, 30, 40], "alert": [1, 0, 0]}
FLAG, SCORE = {"flag": "alert"}, {"score": "risk", "top": 5}


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({}, "Say who was flagged"),
        (FLAG | {"protected": np.array([])}, "`protected="),
        (FLAG | {"control": "age"}, "Did you mean 'controls'"),
        (FLAG | SCORE, "`flag` or `score`"),
        (FLAG | {"top": 5}, "`top` needs `score`"),
        (FLAG | {"low_is_outlier": True}, "`low_is_outlier` needs `score`"),
        (FLAG | {"metric": "miss-rate"}, "`metric` needs `label`"),
        (FLAG | {"metric": "recall", "label": "y"}, "`metric` must be one of"),
        (FLAG | {"count": "n", "unit": "id"}, "`count` or `unit`"),
        (FLAG | {"controls": "SEX"}, "both `protected` and `controls`"),
        (FLAG | {"label": "alert"}, "both `flag` and `label`"),
        (FLAG | {"protected": ["sex", "Sex"]}, "twice"),
        (FLAG | {"bins": {"age": [25]}}, "not protected or a control"),
        (FLAG | {"bins": {"sex": [45, 25]}}, "increasing"),
        (FLAG | {"bins": {"sex": 4}}, "list of increasing"),
        (FLAG | {"population_sample": "no"}, "True or False"),
        (
            FLAG | {"population_sample": True, "label": "y", "metric": "miss-rate"},
            "cannot estimate",
        ),
        ({"score": "risk"}, "needs a cut"),
        ({"score": "risk", "threshold": float("nan")}, "`threshold` is a number"),
        (SCORE | {"threshold": 0}, "`top` or `threshold`"),
        (SCORE | {"flagged": 1}, "`flagged` needs `flag`"),
        (SCORE | {"population_sample": True}, "not a random sample"),
        *((SCORE | {"top": top}, "`top` is a share") for top in ("100%", 0, -1, 2.5, "many")),
    ],
)
def test_refused_roles(roles, message):
    with pytest.raises(InputError, match=message):
        tabulate("never opened.csv", **{"protected": "sex"} | roles)


def test_unset_roles_are_harmless():
    roles = dict.fromkeys(Roles.declared) | {"population_sample": False}
    cells = tabulate(TABLE, **roles | {"protected": "sex", "controls": []} | FLAG)
    assert cells.reading.settings == {"protected": ["sex"], "flag": "alert"}
    assert tabulate(cells, **roles) is cells
    with pytest.raises(InputError, match="Leave out `flag`"):
        tabulate(cells, **FLAG)


def test_settings_are_json_and_give_the_same_cells():
    cells = tabulate(
        TABLE, protected="age", bins={"age": np.array([25])}, flagged=np.int8(1), **FLAG
    )
    again = tabulate(TABLE, **json.loads(json.dumps(cells.reading.settings)))
    assert again.reading == cells.reading


def test_what_is_not_a_table():
    with pytest.raises(InputError, match="but got ndarray"):
        tabulate(np.zeros((2, 2)), protected="sex", **FLAG)
    with pytest.raises(InputError, match="`sheet` is for reading a file"):
        tabulate(TABLE, protected="sex", sheet="May", **FLAG)


def test_naming_the_roles_loads_no_heavy_library():
    code = "import sys, fairflag.settings.commands; "
    code += "print({'numpy', 'polars', 'narwhals'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
