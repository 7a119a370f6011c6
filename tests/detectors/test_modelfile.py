import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairflag import InputError
from fairflag.detectors import Wrapped, load

# Written by `python tests/detectors/format1/write.py`, and never to be written again.
FORMAT_1 = Path(__file__).parent / "format1"
EXPECTED = pl.read_csv(FORMAT_1 / "scores.csv")
MODELS = sorted(FORMAT_1.glob("*.fairflag"))
RESCORER = FORMAT_1 / "rescorer.fairflag"
FORMAT_2 = Path(__file__).parent / "format2"


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def edited(folder, old, new):
    members = members_of(RESCORER)
    assert old in members["model.json"]
    members["model.json"] = members["model.json"].replace(old, new, 1)
    return zipped(members, folder / "edited")


@pytest.mark.parametrize("name", EXPECTED.drop("rescorer").columns[3:])
def test_files_of_format_1_still_give_their_scores(name):
    model = load(FORMAT_1 / f"{name}.fairflag")
    np.testing.assert_allclose(model.outlier_score(EXPECTED), EXPECTED[name], rtol=1e-7)
    stored = json.loads(members_of(FORMAT_1 / f"{name}.fairflag")["model.json"])["model"]
    [state] = stored.values()
    flags = model.predict(EXPECTED) == -1
    np.testing.assert_array_equal(flags, EXPECTED[name] > state["threshold_"])


@pytest.mark.parametrize("path", sorted(FORMAT_2.glob("*.fairflag")), ids=lambda path: path.stem)
def test_files_of_format_2_still_flag_the_same_rows_and_do_once_saved_again(path, tmp_path):
    expected = pl.read_csv(FORMAT_2 / "scores.csv")
    load(path).save(tmp_path / "again")
    for model in (load(path), load(tmp_path / "again")):
        np.testing.assert_allclose(model.outlier_score(expected), expected[path.stem], rtol=1e-7)
        np.testing.assert_array_equal(model.predict(expected) == -1, expected[f"{path.stem}_flag"])
    assert 0 < expected[f"{path.stem}_flag"].sum() < 15


def test_an_open_file_is_read_as_its_path_is():
    assert load(io.BytesIO(RESCORER.read_bytes())).threshold_ == load(RESCORER).threshold_
    with pytest.raises(InputError, match="The model file is damaged"):
        load(io.BytesIO(b"no zip"))


def test_a_rescorer_of_format_1_averages_its_folds():
    model = load(RESCORER)
    scores, alone = model.outlier_score(EXPECTED), []
    for classifier in list(model.membership_.classifiers):
        model.membership_.classifiers = [classifier]
        alone.append(model.outlier_score(EXPECTED))
    np.testing.assert_allclose(scores, np.mean(alone, axis=0))
    # Each row used to get the score of one fold.
    assert np.isclose(alone, EXPECTED["rescorer"].to_numpy()).any(axis=0).all()


def test_saving_a_loaded_model_loses_nothing(tmp_path):
    load(RESCORER).save(tmp_path / "once")
    load(tmp_path / "once").save(tmp_path / "twice")
    assert (tmp_path / "once").read_bytes() == (tmp_path / "twice").read_bytes()
    np.testing.assert_array_equal(
        load(tmp_path / "twice").outlier_score(EXPECTED), load(RESCORER).outlier_score(EXPECTED)
    )


def test_a_model_opens_by_the_path_that_it_was_saved_under(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    load(RESCORER).save("~/model")
    assert load("~/model").threshold_ == load(RESCORER).threshold_


def test_a_refused_save_leaves_the_old_file(tmp_path):
    class Mine(Wrapped):
        pass

    (tmp_path / "model").write_bytes(b"old")
    with pytest.raises(InputError, match="Cannot save"):
        Mine().fit(np.eye(9)).save(tmp_path / "model")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"version": 1', b'"version": 4', "format 4, from a newer release"),
        (b'"fairflag model"', b'"other"', "not a fairflag model"),
        (b'"FairRescorer"', b'"os.system"', "'os.system', which is no part of a model"),
        (b'"threshold_"', b'"unknown_"', "damaged"),
        (b'"threshold_"', b'"__class__"', "damaged"),
        (b'"array": 1\n', b'"array": 0\n', "uses an array twice"),
        (b'"array": 1\n', b'"array": 999\n', "damaged"),
    ],
)
def test_an_edited_document_is_refused(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        load(edited(tmp_path, old, new))


def test_a_pickle_is_never_run(tmp_path):
    payload = Payload(tmp_path / "ran")
    (tmp_path / "pickle").write_bytes(pickle.dumps(payload))
    inside = members_of(RESCORER) | {"0.npy": npy(np.array([payload], dtype=object))}
    for path in (tmp_path / "pickle", zipped(inside, tmp_path / "inside")):
        with pytest.raises(InputError, match="not a fairflag model"):
            load(path)
    assert not payload.path.exists()


@pytest.mark.parametrize(
    ("field", "value"), [("left", 0), ("right", 10**9), ("feature", 99), ("feature", -5)]
)
def test_trees_that_loop_or_point_outside_are_refused(tmp_path, field, value):
    members = members_of(RESCORER)
    model = json.loads(members["model.json"])["model"]["FairRescorer"]
    name = f"{model['scorer_']['Isolation']['forest']['Forest'][field]['array']}.npy"
    array = np.load(io.BytesIO(members[name]))
    array[0] = value
    with pytest.raises(InputError, match="trees"):
        load(zipped(members | {name: npy(array)}, tmp_path / "model"))


def test_a_zip_bomb_is_refused(tmp_path):
    with pytest.raises(InputError, match="unpack"):
        load(zipped({"model.json": b" " * 10**7}, tmp_path / "model"))


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    for path in (tmp_path / "absent", tmp_path):
        with pytest.raises(InputError, match="Cannot read"):
            load(path)


@settings(max_examples=150)
@given(path=st.sampled_from(MODELS), where=st.floats(0, 1, exclude_max=True), cut=st.booleans())
def test_a_damaged_file_is_refused_or_scores_as_before(tmp_path_factory, path, where, cut):
    content = bytearray(path.read_bytes())
    at = int(where * len(content))
    content[at] ^= 0x10
    damaged = tmp_path_factory.getbasetemp() / "damaged"
    damaged.write_bytes(content[:at] if cut else content)
    try:
        model = load(damaged)
    except InputError:
        return
    np.testing.assert_allclose(model.outlier_score(EXPECTED), load(path).outlier_score(EXPECTED))
