import errno
import os

import numpy as np
import pytest

from edlasr import UserError
from edlasr.compiled import fast_exp, fast_log
from edlasr.files import atomic, protect_inputs, read_text
from edlasr.jobs import Workers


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
        protect_inputs(tmp_path / "link", [tmp_path / "absent", tmp_path / "in"])


def test_text_that_is_not_utf8_is_named(tmp_path):
    (tmp_path / "t").write_text("é", "utf-16")
    with pytest.raises(UserError, match="t: not UTF-8"):
        read_text(tmp_path / "t")


def test_processes_keep_the_order_of_the_work():
    assert list(Workers(2).map(abs, range(0, -50, -1))) == list(range(50))


def test_a_dead_worker_is_a_clear_error_and_the_pool_recovers():
    with pytest.raises(UserError, match="worker process died"):
        list(Workers(2).map(os._exit, [1, 1]))
    assert list(Workers(2).map(abs, [-1, -2])) == [1, 2]


def test_the_vectorised_exp_and_log_match_numpy():
    for x in np.geomspace(1e-6, 79, 200, dtype=np.float32):
        assert fast_exp(-x) == pytest.approx(np.exp(-float(x)), rel=2e-5, abs=0)
        assert fast_log(x) == pytest.approx(np.log(float(x)), abs=2e-6)
