import os
from pathlib import Path
from unittest.mock import Mock

import pytest

from fairflag import InputError, tabulate
from fairflag.io.output import atomic_path, no_more_permissive_than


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


def test_a_drive_whose_inodes_are_all_0(tmp_path, monkeypatch):
    real_stat = os.stat

    def without_inode(*arguments, **options):
        mode, _, *others = real_stat(*arguments, **options)
        return os.stat_result((mode, 0, *others))

    months = [tmp_path / "jan.csv", tmp_path / "feb.csv"]
    months[0].write_text("sex,held\nF,1\n")
    months[1].write_text("sex,held\nM,0\n")
    target = tmp_path / "report.html"
    target.write_text("old")
    monkeypatch.setattr(os, "stat", without_inode)
    assert tabulate(months, protected="sex", flag="held").rows.sum() == 2
    with pytest.raises(InputError, match="given twice"):
        tabulate([*months, months[0]], protected="sex", flag="held")
    with atomic_path(target, months) as scratch:
        scratch.write_text("new")
    assert target.read_text() == "new"
    with pytest.raises(InputError, match="over the input"), atomic_path(months[1], months):
        pass


def test_a_drive_that_refuses_chmod(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "chmod", Mock(side_effect=PermissionError(1, "Not permitted")))
    with atomic_path(tmp_path / "report.html") as scratch:
        scratch.write_text("new")
    assert (tmp_path / "report.html").read_text() == "new"


@pytest.mark.parametrize(
    ("mode", "group", "expected"),
    [(0o644, 1, 0o644), (0o640, 1, 0o640), (0o640, 2, 0o600), (0o604, 2, 0o644), (0o400, 1, 0o600)],
)
def test_an_output_lets_in_nobody_whom_an_input_keeps_out(mode, group, expected):
    inputs = [Mock(st_mode=mode, st_gid=group)]
    assert no_more_permissive_than(inputs, Mock(st_mode=0o664, st_gid=1)) == expected
