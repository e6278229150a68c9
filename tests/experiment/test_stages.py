"""No order of runs and edits may leave a result that does not follow from the present inputs."""

import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import given, settings, strategies

from edlasr import UserError
from edlasr.experiment.jobs import Job, JobGraph
from edlasr.experiment.pool import Pool
from edlasr.experiment.runner import Runner
from edlasr.experiment.script import Stage

AFTER = [[], [0], [1], [0], [2, 3], [4]]  # with a branch, as the recipe has
STAGE = strategies.integers(0, len(AFTER) - 1)
ACTIONS = strategies.one_of(
    strategies.tuples(strategies.just("run"), strategies.none() | STAGE, STAGE, strategies.none() | STAGE),
    strategies.tuples(strategies.sampled_from(["set", "rename", "edit code", "alter", "delete"]), STAGE),
)


class Recipe:
    """Each stage has one job, which writes down its setting, its code and all that it read."""

    def __init__(self, folder):
        self.folder, self.worked = folder, []
        self.versions = {kind: [0] * len(AFTER) for kind in ("set", "rename", "edit code")}

    def path(self, number):
        return self.folder / f"stage{number}" / f"{self.versions['rename'][number]}.txt"

    def text(self, number, read):
        earlier = " ".join(map(read, AFTER[number]))
        return f"({self.versions['set'][number]} {self.versions['edit code'][number]} {earlier})"

    def truth(self, number):
        return self.text(number, self.truth)

    def job(self, number):
        setting, code = (str(self.versions[kind][number]) for kind in ("set", "edit code"))
        name, reads = str(self.path(number).relative_to(self.folder)), list(map(self.path, AFTER[number]))
        return Job(name, Stage(number, ""), "all", ("write",), setting, reads, [self.path(number)], code)

    def run(self, forced, last, failing=None):
        def execute(job, cores, log):
            number = job.stage.number
            self.worked.append(number)
            self.path(number).parent.mkdir(exist_ok=True)
            self.path(number).write_text(self.text(number, lambda earlier: self.path(earlier).read_text()))
            if number == failing:
                raise UserError("interrupted")

        self.worked.clear()
        graph = JobGraph(list(map(self.job, range(len(AFTER)))), lambda job: True)
        with suppress(UserError):
            Runner(graph, self.folder, forced, last, execute).run(Pool())
        return self.worked


@settings(max_examples=150)
@given(strategies.lists(ACTIONS, max_size=14))
def test_whatever_is_there_after_a_run_is_current(actions):
    with tempfile.TemporaryDirectory() as folder:
        recipe = Recipe(Path(folder))
        for action, *values in [("run", None, 5, None), *actions, ("run", None, 5, None)]:
            number = values[0]
            if action == "run":
                recipe.run(*values)
                found = {path: path.read_text() for path in Path(folder).glob("stage*/*")}
                assert found.items() <= {recipe.path(n): recipe.truth(n) for n in range(len(AFTER))}.items()
            elif action in recipe.versions:
                recipe.versions[action][number] += 1
            elif action == "delete":
                recipe.path(number).unlink(missing_ok=True)
            elif recipe.path(number).exists():
                recipe.path(number).write_text(recipe.path(number).read_text()[::-1])  # of the same size
        assert len(found) == len(AFTER)
        assert recipe.run(None, 5) == []


def test_only_what_follows_from_a_change_is_redone(tmp_path):
    recipe = Recipe(tmp_path)
    recipe.run(None, 5)
    assert recipe.run(1, 5) == [1]  # it writes the same file again
    recipe.versions["edit code"][3] += 1
    assert recipe.run(None, 5) == [3, 4, 5]
