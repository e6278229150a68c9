from concurrent.futures import ThreadPoolExecutor

import espeakng_loader
import numpy as np
import pytest

from edlasr import UserError
from edlasr.corpus.synth import speak


@pytest.mark.parametrize("language", ["en-gb", "fr-fr", "zh", "de"])
def test_language_codes(language):
    assert len(speak(["12"], 0, language, 0)[0]) > 3000


def test_an_unknown_language():
    with pytest.raises(UserError, match="no language 'qq'"):
        speak(["12"], 0, "qq", 0)


def test_a_long_data_path(tmp_path, monkeypatch):
    expected, deep = speak(["one"], 0, "en", 0)[0], tmp_path / ("x" * 200) / "espeak-ng-data"
    deep.parent.mkdir()
    deep.symlink_to(espeakng_loader.get_data_path())
    monkeypatch.setattr(espeakng_loader, "get_data_path", lambda: str(deep))
    np.testing.assert_array_equal(speak(["one"], 0, "en", 0)[0], expected)


def test_threads_give_the_same_speech():
    def say(voice):
        return np.concatenate(speak(["one", "two"], voice, "en", 0)).tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(say, range(8))) == list(map(say, range(8)))
