"""The tables of a recognition experiment."""

from collections import Counter
from collections.abc import Callable, Sequence
from statistics import fmean, stdev

from edlasr.evaluation.results import NOISY, Results, condition_label
from edlasr.evaluation.significance import verdict
from edlasr.evaluation.tables import Row, Table, counted, word_label

PAIRS_SHOWN = 10
WORDS_SHOWN = 20  # on each side of a confusion matrix


def wer_table(results: Results) -> Table:
    """The paper's Table 1, with every other system beside it."""
    groups = {label: [label] for label in results.conditions("clean")}
    for name, kinds in ("mean in noise", NOISY), ("mean in rooms", ["room"]):
        labels = list(results.conditions(*kinds))
        groups |= {label: [label] for label in labels} | ({name: labels} if len(labels) > 1 else {})
    header = ["condition", *results.systems]
    lines = [[name, *(_spread(results.wers(own, one)) for one in results.systems)] for name, own in groups.items()]
    least, most = (extreme(row["words"] for row in results.rows) for extreme in (min, max))
    note = f"Lower is better. {least if least == most else f'{least} to {most}'} test words in each condition."
    if len(results.seeds) > 1:
        note += f" Each figure is the mean ± the standard deviation of {len(results.seeds)} seeds."
    for system, control in results.edl_pairs()[:1]:
        header.append(f"reduction, {system} vs {control}")
        note += f" The reduction is the percentage of {control}'s errors that {system} avoids."
        note += " Rows of means average each column." if any(len(own) > 1 for own in groups.values()) else ""
        for line, own in zip(lines, groups.values(), strict=True):
            line.append(_reduction(results, own, system, control))
    return Table(f"Word error rate, %{results.speech}", note, header, lines)


def _spread(values: Sequence[float]) -> str:
    return f"{fmean(values):.1f}" + (f" ± {stdev(values):.1f}" if len(values) > 1 else "")


def _reduction(results: Results, conditions: Sequence[str], system: str, control: str) -> str:
    """There is none where the control made no error."""
    rates = [
        [[results.row(one, name, seed)["wer"] for name in (control, system)] for one in conditions]
        for seed in results.seeds
    ]
    if not all(before for own in rates for before, _ in own):
        return "-"
    return _spread([fmean(100 * (1 - after / before) for before, after in own) for own in rates])


def _seed_label(results: Results, label: str, seed: int) -> str:
    return f"{label}, seed {seed}" if len(results.seeds) > 1 else label


def _grid(results: Results, systems: Sequence[str], cell: Callable[[Row], str]) -> list[list[str]]:
    return [
        [_seed_label(results, label, seed), *(cell(results.row(label, system, seed)) for system in systems)]
        for label in results.conditions()
        for seed in results.seeds
    ]


def used_table(results: Results) -> Table | None:
    def cell(row: Row) -> str:
        room = row["learnt_room"]
        return str(row["used"]) + (f", with a room of T60 {room['t60']:.2f} s" if room else "")

    if not (systems := [name for name, own in results.setup["systems"].items() if own["environment"]]):
        return None
    note = (
        "The environment that each system decoded with. “ML start” is the maximum-likelihood estimate, “MCE” is the "
        "result of training that for fewer errors, a percentage of MCE is that part of the way between the two, and "
        "“none” means that no environment was used. Any other systems never use one."
    )
    return Table(
        "What each system used", note, ["condition", *systems], _grid(results, systems, cell), 1 + len(systems)
    )


def interval_table(results: Results) -> Table:
    lines = _grid(results, results.systems, lambda row: "{:.1f} to {:.1f}".format(*row["interval"]))
    isolated = results.rows[0]["isolated"]
    method = "Wilson intervals" if isolated else "Bootstrap intervals, from resampling whole utterances"
    note = f"{method}. They take utterances as independent, so they leave out the choice of speakers."
    return Table(f"95% confidence intervals{results.speech}", note, ["condition", *results.systems], lines)


def significance_table(results: Results) -> Table | None:
    def cell(condition: str, system: str, other: str, seed: int) -> str:
        own, theirs = (results.row(condition, name, seed) for name in (system, other))
        return verdict(own["p_against"][other], own["errors"] < theirs["errors"])

    conditions = list(results.conditions())
    lines = [
        [_seed_label(results, f"{system} vs {other}", seed), *(cell(one, system, other, seed) for one in conditions)]
        for system, other in dict.fromkeys((row["system"], other) for row in results.rows for other in row["p_against"])
        for seed in results.seeds
    ]
    test = "McNemar's exact test" if results.rows[0]["isolated"] else "a bootstrap"
    note = f"p-values of {test} on paired utterances; those under 0.05 say how the first system fares."
    return Table(f"Significance{results.speech}", note, ["comparison", *conditions], lines) if lines else None


def pair_table(results: Results) -> Table | None:
    counts: dict[tuple[str, str], dict[str, int]] = {}
    for row in results.rows:
        for said, heard, count in row["confusions"]:
            counts.setdefault((said, heard), dict.fromkeys(results.systems, 0))[row["system"]] += count
    worst = sorted(counts, key=lambda pair: -sum(counts[pair].values()))[:PAIRS_SHOWN]
    lines = [[*map(word_label, pair), *map(str, counts[pair].values())] for pair in worst]
    note = (
        f"Errors summed over all conditions{' and seeds' if len(results.seeds) > 1 else ''}, "
        f"for {len(worst)} of the {counted(len(counts), 'pair')} that were confused."
    )
    header = ["said", "heard", *results.systems]
    return Table(f"Most confused pairs{results.speech}", note, header, lines, labels=2) if lines else None


def confusion_table(results: Results) -> Table | None:
    """The last system's errors in the featured condition, among the words of the commonest ones."""
    row = results.featured[-1]
    counts = Counter({(said, heard): count for said, heard, count in row["confusions"]})
    if not counts:
        return None
    said: list[str] = []
    heard: list[str] = []
    for (one, other), _ in counts.most_common():
        rows, columns = list(dict.fromkeys([*said, one])), list(dict.fromkeys([*heard, other]))
        if max(len(rows), len(columns)) <= WORDS_SHOWN:
            said, heard = rows, columns
    lines = [[word_label(one), *(str(counts[one, other] or "") for other in heard)] for one in said]
    shown, total = sum(counts[one, other] for one in said for other in heard), counts.total()
    extent = (
        f"It shows {shown} of the {total} errors, and leaves out {total - shown} among other words."
        if shown < total
        else f"It shows every error, {total} in all."
    )
    note = f"Rows are what was said, and columns what was heard. Right answers are not shown. {extent}"
    title = f"Confusions of {row['system']}, {results.featured_label}{results.speech}"
    return Table(title, note, ["said \\ heard", *map(word_label, heard)], lines)


def long_table(results: Results) -> Table:
    """Every result on a line of its own, for analysis elsewhere."""
    labels, figures = ["system", "condition", "kind", "noise", "used"], ["snr", "seed", "errors", "words", "wer"]
    lines = [
        [
            *("" if values.get(key) is None else str(values[key]) for key in [*labels, *figures]),
            *map(str, values["interval"]),
        ]
        for values in (row | {"condition": condition_label(row)} for row in results.rows)
    ]
    return Table("All results", "", [*labels, *figures, "low", "high"], lines, len(labels))
