import errno
import os

import pytest

from edlasr import UserError
from edlasr.files import atomic, check_output, read_text


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    (target := tmp_path / "out").write_text("old")
    with pytest.raises(UserError, match=r"out: cannot write: No space"), atomic(target) as scratch:
        scratch.write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


def test_an_input_is_protected_under_any_name(tmp_path):
    (tmp_path / "in").write_text("x")
    (tmp_path / "link").symlink_to(tmp_path / "in")
    with pytest.raises(UserError, match="overwrite the input"):
        check_output(tmp_path / "link", [tmp_path / "absent", tmp_path / "in"])


def test_text_that_is_not_utf8_is_named(tmp_path):
    (tmp_path / "t").write_text("é", "utf-16")
    with pytest.raises(UserError, match="t: not UTF-8"):
        read_text(tmp_path / "t")


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_mode_and_is_never_more_open(mode, tmp_path):
    (target := tmp_path / "out").touch()
    target.chmod(mode)
    with atomic(target) as scratch:
        scratch.write_text("new")
        assert scratch.stat().st_mode & 0o777 & ~mode == 0
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", mode)
