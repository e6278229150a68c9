"""The tables of a recognition experiment."""

from collections import Counter
from collections.abc import Callable, Sequence
from statistics import fmean, stdev

from edlasr.evaluation.significance import verdict
from edlasr.evaluation.tables import Table, counted, word_label
from edlasr.report import paper
from edlasr.report.results import NOISY, Result, Results
from edlasr.report.systems import BASELINE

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
    least = min(row.words for row in results.rows)
    most = max(row.words for row in results.rows)
    note = f"Lower is better. {least if least == most else f'{least} to {most}'} test words in each condition."
    if len(results.seeds) > 1:
        note += f" Each figure is the mean ± the standard deviation of {len(results.seeds)} seeds."
    for system, control in results.edl_pairs()[:1]:
        header.append(f"reduction, {system} vs {control}")
        note += _about_reductions(results, system, control)
        for line, own in zip(lines, groups.values(), strict=True):
            reduction = _reduction(results, own, system, control)
            line.append("-" if reduction is None else f"{reduction:.1f}")
    return Table(f"Word error rate, %{results.speech}", note, header, lines)


def paper_table(results: Results) -> Table | None:
    """The paper's Table 1 from this experiment, beside the paper's own. Each row is a mean over the noises."""
    if not results.setup.published or ("edl", BASELINE) not in results.edl_pairs():
        return None
    lines, reductions = [], []
    for snr, published in paper.TABLE_1.items():
        if labels := [label for label, one in results.conditions("noise").items() if one.snr == snr]:
            reductions.append(_reduction(results, labels, "edl", BASELINE))
            figures = [*(results.mean_wer(labels, one) for one in (BASELINE, "edl")), reductions[-1], *published]
            lines.append([f"{snr} dB", *("-" if one is None else f"{one:.1f}" for one in figures)])
    note = f"The paper's figures are on its own corpus and noise. Its mean reduction is {paper.MEAN_REDUCTION}%"
    known = [one for one in reductions if one is not None]
    note += f", and here it is {fmean(known):.1f}%." if len(known) == len(paper.TABLE_1) else "."
    header = ["SNR", BASELINE, "edl", "reduction", "paper: benchmark", "paper: EDL", "paper: reduction"]
    return (
        Table(f"EDL as published, beside the paper's Table 1{results.speech}", note, header, lines) if lines else None
    )


def _spread(values: Sequence[float]) -> str:
    return f"{fmean(values):.1f}" + (f" ± {stdev(values):.1f}" if len(values) > 1 else "")


def _reduction(results: Results, conditions: Sequence[str], system: str, control: str) -> float | None:
    """The relative fall of the mean word error rate, in percent. There is none where the control made no error."""
    before = results.mean_wer(conditions, control)
    after = results.mean_wer(conditions, system)
    return 100 * (1 - after / before) if before else None


def _about_reductions(results: Results, system: str, control: str) -> str:
    note = (
        f" The reduction is the percentage of {control}'s errors that {system} avoids. In every row it comes from "
        "that row's own two error rates, also where those are means."
    )
    reductions = [_reduction(results, [label], system, control) for label in results.conditions(*NOISY)]
    known = [reduction for reduction in reductions if reduction is not None]
    if len(known) == len(reductions) > 1:
        note += f" The EDL paper's measure is the mean of the separate reductions in noise, here {fmean(known):.1f}%."
    return note


def _seed_label(results: Results, label: str, seed: int) -> str:
    return f"{label}, seed {seed}" if len(results.seeds) > 1 else label


def _grid(results: Results, systems: Sequence[str], cell: Callable[[Result], str]) -> list[list[str]]:
    return [
        [_seed_label(results, label, seed), *(cell(results.row(label, system, seed)) for system in systems)]
        for label in results.conditions()
        for seed in results.seeds
    ]


def used_table(results: Results) -> Table | None:
    def cell(row: Result) -> str:
        if row.environment is None:
            return "-"
        room = row.environment.learnt_room
        return row.environment.used + (f", with a room of T60 {room.t60:.2f} s" if room else "")

    having = {row.system for row in results.rows if row.environment}
    systems = [name for name in results.systems if name in having]
    if not systems:
        return None
    note = (
        "The environment that each system decoded with. “ML VTS” is Moreno's estimate, “ML start” is EDL's "
        "own maximum-likelihood estimate, “MCE” is the "
        "result of training that for fewer errors, a percentage of MCE is that part of the way between the two, and "
        "“none” means that no environment was used. Any other system has none stored."
    )
    return Table(
        "What each system used", note, ["condition", *systems], _grid(results, systems, cell), 1 + len(systems)
    )


def _method(results: Results, for_lone_words: str, for_strings: str) -> str:
    """The name of the statistics. An added system may hear several words where one was said."""
    if all(row.isolated for row in results.rows):
        return for_lone_words
    if any(row.isolated for row in results.rows):
        return f"{for_lone_words} (or a bootstrap, where a system inserted words)"
    return for_strings


def interval_table(results: Results) -> Table:
    lines = _grid(results, results.systems, lambda row: "{:.1f} to {:.1f}".format(*row.interval))
    method = _method(results, "Wilson intervals", "Bootstrap intervals, from resampling whole utterances")
    note = f"{method}. They take utterances as independent, so they leave out the choice of speakers."
    return Table(f"95% confidence intervals{results.speech}", note, ["condition", *results.systems], lines)


def significance_table(results: Results) -> Table | None:
    def cell(condition: str, system: str, other: str, seed: int) -> str:
        own = results.row(condition, system, seed)
        theirs = results.row(condition, other, seed)
        return verdict(own.p_against[other], own.errors < theirs.errors)

    conditions = list(results.conditions())
    lines = [
        [_seed_label(results, f"{system} vs {other}", seed), *(cell(one, system, other, seed) for one in conditions)]
        for system, other in dict.fromkeys((row.system, other) for row in results.rows for other in row.p_against)
        for seed in results.seeds
    ]
    test = _method(results, "McNemar's exact test", "a bootstrap")
    note = f"p-values of {test} on paired utterances; those under 0.05 say how the first system fares."
    return Table(f"Significance{results.speech}", note, ["comparison", *conditions], lines) if lines else None


def pair_table(results: Results) -> Table | None:
    counts: dict[tuple[str, str], dict[str, int]] = {}
    for row in results.rows:
        for said, heard, count in row.confusions:
            counts.setdefault((said, heard), dict.fromkeys(results.systems, 0))[row.system] += count
    worst = sorted(counts, key=lambda pair: -sum(counts[pair].values()))[:PAIRS_SHOWN]
    lines = [[*map(word_label, pair), *map(str, counts[pair].values())] for pair in worst]
    note = (
        f"Errors summed over all conditions{' and seeds' if len(results.seeds) > 1 else ''}, "
        f"for {len(worst)} of the {counted(len(counts), 'pair')} that were confused."
    )
    header = ["said", "heard", *results.systems]
    return Table(f"Most confused pairs{results.speech}", note, header, lines, labels=2) if lines else None


def confusion_table(results: Results) -> Table | None:
    """The headline system's errors in the featured condition, among the words of the commonest ones."""
    row = results.featured[results.headline_system]
    counts = Counter({(said, heard): count for said, heard, count in row.confusions})
    if not counts:
        return None
    said: list[str] = []
    heard: list[str] = []
    for (one, other), _ in counts.most_common():
        rows = list(dict.fromkeys([*said, one]))
        columns = list(dict.fromkeys([*heard, other]))
        if max(len(rows), len(columns)) <= WORDS_SHOWN:
            said, heard = rows, columns
    lines = [[word_label(one), *(str(counts[one, other] or "") for other in heard)] for one in said]
    shown = sum(counts[one, other] for one in said for other in heard)
    total = counts.total()
    extent = (
        f"It shows {shown} of the {total} errors, and leaves out {total - shown} among other words."
        if shown < total
        else f"It shows every error, {total} in all."
    )
    note = f"Rows are what was said, and columns what was heard. Right answers are not shown. {extent}"
    title = f"Confusions of {row.system}, {results.featured_label}{results.speech}"
    return Table(title, note, ["said \\ heard", *map(word_label, heard)], lines)


def long_table(results: Results) -> Table:
    """Every result on a line of its own, for analysis elsewhere."""
    labels = ["system", "condition", "kind", "noise", "used"]
    figures = ["snr", "seed", "errors", "words", "wer"]
    lines = [
        [
            *("" if values.get(key) is None else str(values[key]) for key in [*labels, *figures]),
            *map(str, values["interval"]),
        ]
        for values in (row.flat() | {"condition": row.label} for row in results.rows)
    ]
    return Table("All results", "", [*labels, *figures, "low", "high"], lines, len(labels))
