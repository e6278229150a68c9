import errno
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies

from edlasr import UserError
from edlasr.files import atomic, check_outputs, read_text, write_text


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
        check_outputs([tmp_path / "link"], [tmp_path / "absent", tmp_path / "in"])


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


STEPS = ["..", ".", "sub", "missing", "to_sub", "to_top", "dangling", "loop"]
NAMES = ["in", "hard", "soft", "other", "new", "sub"]


@settings(max_examples=400)
@given(strategies.lists(strategies.sampled_from(STEPS), max_size=4), strategies.sampled_from(NAMES))
def test_a_write_is_refused_if_and_only_if_it_would_reach_an_input(steps, name):
    """The truth is what an unchecked write does to the input, which has a second, hard link."""
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch, "a/b/c/d/top")  # deep enough for any number of steps up
        (top / "sub").mkdir(parents=True)
        for file in "in", "other", "sub/in":
            (top / file).write_text("old")
        (top / "hard").hardlink_to(top / "in")
        links = {"soft": "in", "to_sub": "sub", "sub/to_top": "..", "dangling": "missing/deeper", "loop": "loop"}
        for link, target in links.items():
            (top / link).symlink_to(target)
        output, refusal = "/".join([str(top), *steps, name]), ""
        try:
            check_outputs([output], [top / "to_sub" / "to_top" / "in"])
        except UserError as error:
            refusal = str(error)
        try:
            write_text(output, "new")
        except UserError:
            assert refusal
        reached = "new" in {(top / "in").read_text(), (top / "hard").read_text()}
        assert reached == ("overwrite the input" in refusal)


def test_outputs_do_not_meet_and_a_replaced_folder_holds_no_input(tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "outside").touch()
    (tmp_path / "folder" / "link").symlink_to(tmp_path / "outside")
    (tmp_path / "folder" / "in").touch()
    (tmp_path / "to_in").symlink_to("folder/in")
    with pytest.raises(UserError, match="the other output"):
        check_outputs([tmp_path / "a", tmp_path / "missing/../a"], [])
    with pytest.raises(UserError, match="lies in the other output"):
        check_outputs([tmp_path / "folder/a"], [], [tmp_path / "missing/../folder"])
    for source in "folder/link", "to_in":
        with pytest.raises(UserError, match="overwrite the input"):
            check_outputs([], [tmp_path / source], [tmp_path / "missing/../folder"])
    check_outputs([tmp_path / "a"], [tmp_path / "outside", tmp_path / "folder/../outside"], [tmp_path / "folder"])
