import pytest

from edlasr.corpus.datadir import read_datadir, write_datadir
from edlasr.corpus.tables import write_table
from edlasr.report.description import Description
from edlasr.report.layout import CLEAN, Condition, Layout

STREET = Condition("street", 10.0)


@pytest.fixture(scope="session")
def make_experiment(data):
    """Writes the files of an experiment's jobs. Each system gets this many of the first utterances wrong."""

    def make(folder, errors, conditions=(STREET,), **fields):
        defaults = {
            "recipe": "isolated_words",
            "command": "cat > c.yaml <<'END'\nrooms:\n  - {name: <غرفة>}\nEND\nedlasr recipe isolated_words",
            "config": "seed: 0\n",
            "code": {"run.sh": "1"},
            "synthetic": False,
            "seeds": [0],
            "conditions": [(CLEAN, "clean"), *((one, "noise") for one in conditions)],
            "featured": conditions[0],
        }
        description = Description(**defaults | fields)
        test = read_datadir(data / "train", True)  # the largest set, so that differences can be significant
        words = sorted({one.words[0] for one in test})
        for seed in description.seeds:
            layout = Layout(folder).of_seed(seed, description.seeds[0])
            write_datadir(layout.data("train"), read_datadir(data / "test", True), {})
            write_datadir(layout.data("dev"), read_datadir(data / "dev", True), {})
            for condition, _ in description.conditions:
                write_datadir(layout.data("test", condition), test, {})
                for system, count in errors.items():
                    right = {one.id: one.words[0] for one in test}
                    wrong = {one.id: words[words.index(one.words[0]) - 1] for one in test[:count]}
                    write_table(layout.hypotheses(system, condition), right | wrong)
        (folder / "experiment.json").write_bytes(description.as_json())
        return folder

    return make
