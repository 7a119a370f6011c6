import os

import pytest

from fairflag import InputError
from fairflag.io.output import atomic_path


def test_a_failed_write_keeps_the_old_file_and_leaves_no_other(tmp_path):
    target = tmp_path / "report.html"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(target) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert (target.read_text(), list(tmp_path.iterdir())) == ("old", [target])


def test_a_replaced_file_stays_private(tmp_path):
    target = tmp_path / "scored.csv"
    target.touch(0o600)
    mode = target.stat().st_mode
    with atomic_path(target) as scratch:
        scratch.write_text("new")
    assert (target.read_text(), target.stat().st_mode) == ("new", mode)


def test_another_name_for_the_input_is_refused(tmp_path):
    source, link = tmp_path / "alerts.csv", tmp_path / "link.csv"
    source.write_text("data")
    os.link(source, link)
    with pytest.raises(InputError, match="over the input"), atomic_path(link, [source]):
        pass
