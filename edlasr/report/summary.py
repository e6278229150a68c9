"""What an experiment found, in sentences that claim no more than its paired tests allow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from edlasr.evaluation.significance import SIGNIFICANT
from edlasr.evaluation.tables import listed
from edlasr.report.results import NOISY, Results
from edlasr.report.systems import DENOISED

EDL = "learning the environment (EDL)"


@dataclass(frozen=True)
class _Effect:
    """Two predicates for what a method did: the short `answer` to whether it helped, and the `figures`."""

    answer: str
    figures: str


def finding(results: Results) -> list[str]:
    """The main finding, and then what qualifies it."""
    (place, conditions), *other_places = _places(results).items()
    opening = f"{place}, on synthetic speech" if results.speech else place
    pairs = results.edl_pairs()

    def figures(where: Sequence[str], pair: tuple[str, str]) -> str:
        return _effect(results, where, *pair).figures

    if pairs:
        sentences = [f"{opening}, {EDL} {figures(conditions, pairs[0])}."]
    else:
        sentences = [f"{opening}, {_best(results, conditions)}."]
    for pair in results.edl_pairs("vts"):
        sentences.append(f"Against maximum-likelihood VTS, it {figures(conditions, pair)}.")
    for system, control in pairs[1:]:
        sentences.append(f"Added to {control}, it {figures(conditions, (system, control))}.")
    for clause in _denoiser_clauses(results, conditions, _denoiser_name(results)):
        sentences.append(f"{clause[0].upper()}{clause[1:]}.")
    if pairs and len(results.systems) > 2:
        sentences.append(f"Of all the systems, {_best(results, conditions)}.")
    for other_place, others in other_places:
        if pairs:
            sentences.append(f"{other_place}, EDL {'; it '.join(figures(others, pair) for pair in pairs)}.")
        sentences += [f"{other_place}, {clause}." for clause in _denoiser_clauses(results, others, "the denoiser")]
    return sentences


def _denoiser_name(results: Results) -> str:
    method = results.setup.denoiser or DENOISED
    if any(name == own.role and own.model == DENOISED for name, own in results.setup.systems.items()):
        return "the minimum-probability-of-error (MPE) denoiser"
    return f"the denoiser {method}"


def _denoiser_clauses(results: Results, conditions: Sequence[str], subject: str) -> Iterator[str]:
    """Whether the denoiser helped, alone and in front of EDL. Only the first clause calls it `subject`.

    Its control is the better of no denoiser and of the covering noise alone.
    """
    for name, system in results.setup.systems.items():
        if system.model == DENOISED and system.control in results.systems:
            covered = [other for other, own in results.setup.systems.items() if own.stands_in_for(system)]
            control = min([system.control, *covered], key=lambda one: results.mean_wer(conditions, one))
            effect = _effect(results, conditions, name, control)
            position = "in front of EDL" if system.environment else "on its own"
            yield f"{subject} {effect.answer} {position}. It {effect.figures}"
            subject = "the denoiser"


def _places(results: Results) -> dict[str, list[str]]:
    """The conditions in noise and those in rooms, under a phrase for each. With neither, clean speech."""
    noisy = list(results.conditions(*NOISY))
    rooms = list(results.conditions("room"))
    places = {}
    if noisy:
        places[f"In noise ({noisy[0]})" if len(noisy) == 1 else f"Averaged over {len(noisy)} noisy conditions"] = noisy
    if rooms:
        places["In a reverberant room" if len(rooms) == 1 else f"Averaged over {len(rooms)} reverberant rooms"] = rooms
    return places or {"With no noise added": list(results.conditions())}


def _effect(results: Results, conditions: Sequence[str], system: str, control: str) -> _Effect:
    """A change counts only if some paired test finds it, and any tests that point the other way are owned up to."""
    before = results.mean_wer(conditions, control)
    after = results.mean_wer(conditions, system)
    changes = [
        results.row(condition, control, seed).errors - row.errors
        for condition in conditions
        for seed in results.seeds
        if (row := results.row(condition, system, seed)).p_against[control] < SIGNIFICANT
    ]
    better = sum(change > 0 for change in changes)
    worse = sum(change < 0 for change in changes)
    tests = len(conditions) * len(results.seeds)
    total = f"{tests} conditions" if len(results.seeds) == 1 else f"{tests} paired tests"
    agreeing, opposing = (better, worse) if after < before else (worse, better)
    rates = f"from {before:.1f}% ({control}) to {after:.1f}% ({system})"
    if not changes:
        return _Effect("did not clearly help", f"made no significant difference: the word error rate went {rates}")
    if opposing or after == before:
        counts = f"significantly better in {better} and worse in {worse} of {total}"
        return _Effect("did not clearly help", f"had a mixed effect: the word error rate went {rates}, {counts}")
    partly = f", significantly in {agreeing} of {total}" if agreeing < tests else ""
    if after < before:
        return _Effect("helped", f"cut the word error rate {rates}{partly}")
    return _Effect("did harm", f"raised the word error rate {rates}{partly}")


def _best(results: Results, conditions: Sequence[str]) -> str:
    rates = {system: round(results.mean_wer(conditions, system), 1) for system in results.systems}
    least = min(rates.values())
    if len(rates) == 1:
        return f"{results.systems[0]} had a word error rate of {least:.1f}%"
    return f"{listed(name for name in rates if rates[name] == least)} had the lowest word error rate, {least:.1f}%"
