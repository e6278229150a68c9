"""What an experiment found, in sentences that claim no more than its paired tests allow."""

from collections.abc import Sequence
from statistics import fmean

from edlasr.evaluation.results import NOISY, Results
from edlasr.evaluation.significance import SIGNIFICANT
from edlasr.evaluation.tables import listed

EDL = "learning the environment (EDL)"


def finding(results: Results) -> list[str]:
    """The main finding, and then what qualifies it."""
    places = _places(results)
    (place, conditions), pairs = next(iter(places.items())), results.edl_pairs()
    on_speech = ", on synthetic speech" if results.speech else ""
    if not pairs:
        return [f"{place}{on_speech}, {_best(results, conditions)}."]
    sentences = [f"{place}{on_speech}, {EDL} {_effect(results, conditions, *pairs[0])}."]
    sentences += [
        f"Against maximum likelihood alone, it {_effect(results, conditions, *pair)}."
        for pair in results.edl_pairs("start")
    ]
    sentences += [f"Added to {pair[1]}, it {_effect(results, conditions, *pair)}." for pair in pairs[1:]]
    if len(results.systems) > 2:
        sentences.append(f"Of all the systems, {_best(results, conditions)}.")
    for place, conditions in list(places.items())[1:]:
        effects = "; it ".join(_effect(results, conditions, *pair) for pair in pairs)
        sentences.append(f"{place}, EDL {effects}.")
    return sentences


def _places(results: Results) -> dict[str, list[str]]:
    """The conditions in noise and those in rooms, under a phrase for each. With neither, clean speech."""
    noisy, rooms = list(results.conditions(*NOISY)), list(results.conditions("room"))
    places = {}
    if noisy:
        places[f"In noise ({noisy[0]})" if len(noisy) == 1 else f"Averaged over {len(noisy)} noisy conditions"] = noisy
    if rooms:
        places["In a reverberant room" if len(rooms) == 1 else f"Averaged over {len(rooms)} reverberant rooms"] = rooms
    return places or {"With no noise added": list(results.conditions())}


def _effect(results: Results, conditions: Sequence[str], system: str, control: str) -> str:
    """A change counts only if some paired test finds it, and any tests that point the other way are owned up to."""
    before, after = (fmean(results.wers(conditions, name)) for name in (control, system))
    changes = [
        results.row(condition, control, seed)["errors"] - row["errors"]
        for condition in conditions
        for seed in results.seeds
        if (row := results.row(condition, system, seed))["p_against"][control] < SIGNIFICANT
    ]
    better, worse = sum(change > 0 for change in changes), sum(change < 0 for change in changes)
    tests = len(conditions) * len(results.seeds)
    total = f"{tests} conditions" if len(results.seeds) == 1 else f"{tests} paired tests"
    agreeing, opposing = (better, worse) if after < before else (worse, better)
    figures = f"from {before:.1f}% ({control}) to {after:.1f}% ({system})"
    if not changes:
        return f"made no significant difference: the word error rate went {figures}"
    if opposing or after == before:
        counts = f"significantly better in {better} and worse in {worse} of {total}"
        return f"had a mixed effect: the word error rate went {figures}, {counts}"
    partly = f", significantly in {agreeing} of {total}" if agreeing < tests else ""
    return f"{'cut' if after < before else 'raised'} the word error rate {figures}{partly}"


def _best(results: Results, conditions: Sequence[str]) -> str:
    rates = {system: round(fmean(results.wers(conditions, system)), 1) for system in results.systems}
    least = min(rates.values())
    if len(rates) == 1:
        return f"{results.systems[0]} had a word error rate of {least:.1f}%"
    return f"{listed(name for name in rates if rates[name] == least)} had the lowest word error rate, {least:.1f}%"
