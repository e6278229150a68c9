"""No order of runs and edits may leave a result that does not follow from the present inputs."""

import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch

from hypothesis import given, settings, strategies

from edlasr import UserError
from edlasr.experiment import stages as module
from edlasr.experiment.stages import Stage, run_stages

AFTER = [[], [0], [1], [0], [2, 3], [4]]  # with a branch, as the recipe has
STAGE = strategies.integers(0, len(AFTER) - 1)
ACTIONS = strategies.one_of(
    strategies.tuples(strategies.just("run"), strategies.none() | STAGE, STAGE, strategies.none() | STAGE),
    strategies.tuples(strategies.sampled_from(["set", "edit code", "alter", "delete"]), STAGE),
)


class Recipe:
    """Each stage writes down its setting, its code and all that it read, in a file named after its setting."""

    def __init__(self, folder):
        self.folder, self.settings, self.code, self.worked = folder, [0] * len(AFTER), [0] * len(AFTER), []

    def path(self, number):
        return self.folder / f"stage{number}" / f"{self.settings[number]}.txt"

    def text(self, number, read):
        return f"({self.settings[number]} {self.code[number]} {' '.join(map(read, AFTER[number]))})"

    def truth(self, number):
        return self.text(number, self.truth)

    def work(self, number, failing):
        self.worked.append(number)
        self.path(number).parent.mkdir(exist_ok=True)
        self.path(number).write_text(self.text(number, lambda earlier: self.path(earlier).read_text()))
        if number == failing:
            raise UserError("interrupted")

    def run(self, first, last, failing=None):
        self.worked.clear()
        stages = [
            Stage(
                "", partial(self.work, n, failing), [f"stage{n}/*"], [str(self.code[n])], {"x": self.settings[n]}, after
            )
            for n, after in enumerate(AFTER)
        ]
        with suppress(UserError):
            run_stages(stages, self.folder, first, last)


@settings(max_examples=150)
@given(strategies.lists(ACTIONS, max_size=14))
def test_whatever_is_there_after_a_run_is_current(actions):
    with tempfile.TemporaryDirectory() as folder, patch.object(module, "source_digest", str):
        recipe = Recipe(Path(folder))
        for action, *values in [("run", None, 5, None), *actions, ("run", None, 5, None)]:
            number = values[0]
            if action == "run":
                recipe.run(*values)
                found = {path: path.read_text() for path in Path(folder).glob("stage*/*")}
                assert found.items() <= {recipe.path(n): recipe.truth(n) for n in range(len(AFTER))}.items()
            elif action in ("set", "edit code"):
                (recipe.settings if action == "set" else recipe.code)[number] += 1
            elif action == "delete":
                recipe.path(number).unlink(missing_ok=True)
            elif recipe.path(number).exists():
                recipe.path(number).write_text(recipe.path(number).read_text()[::-1])  # of the same size
        assert len(found) == len(AFTER)
        recipe.run(None, 5)
        assert recipe.worked == []
