import pytest


@pytest.fixture
def recipe(tmp_path, edlasr, caplog):
    """Runs the recipe on a config, and returns the lines of the stages that did any work."""

    def run(*options, config=None, exp="exp", fails=None):
        if config:
            (tmp_path / "conf.yaml").write_text(config)
            options = (*options, "--config", tmp_path / "conf.yaml")
        caplog.clear()
        edlasr("recipe", "isolated_words", "--exp", tmp_path / exp, "--nj", 1, *options, fails=fails)
        return [line for line in caplog.messages if line.startswith("Stage") and "up to date" not in line]

    return run
