"""Noise-adaptive training: the clean models that, once compensated for each take's distortion, fit all takes best."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from edlasr.adaptation.cascade import Acoustics, listen
from edlasr.adaptation.distortion import Prior, first_guess, refine
from edlasr.adaptation.vts import Compensated, Distortion
from edlasr.arrays import Array
from edlasr.features.cepstra import CEPSTRA, FEATURES, Cepstra
from edlasr.hmm.estimation import split
from edlasr.hmm.models import SILENCE, WordModels, single
from edlasr.hmm.scoring import expand
from edlasr.hmm.search import ONLY_WORD
from edlasr.hmm.training import Takes, stretch, train_viterbi
from edlasr.jobs import Workers

CHANNEL_PRECISION = np.array([0.5, 1, 1, 2, 2] + [4] * (CEPSTRA - 5), np.float32)
SILENCE_DROP = 10.0  # in c0: the first silence is lowered, so that the noise has to explain the pauses
SPEECH_GAUSSIANS = 32
SKETCH_SILENCE = 4
SKETCH_PASSES = 2
MOST_STEP = 0.7  # deviations

Known = Sequence[Distortion | None]


def train_adaptively(
    takes: Takes, cleaner: Takes, states: Array, sizes: Array, seed: int, workers: Workers
) -> Acoustics:
    """Word models with `states[word]` states and `sizes[state]` Gaussians, and the smaller models that go with them.

    They start from the `cleaner` takes, as if those were clean.
    """
    ones = np.ones_like(sizes)
    ones[SILENCE] = min(SKETCH_SILENCE, sizes[SILENCE])
    models = train_viterbi(cleaner, states, ones, seed, workers)
    quiet = slice(models.first_gaussian[SILENCE + 1])
    prior = Prior(np.zeros(CEPSTRA, np.float32), CHANNEL_PRECISION, models.variances[:, quiet].min(axis=1))
    models.means[0, quiet] -= SILENCE_DROP

    batches = takes.batches()
    known: list[Known] = [[None] * len(spectra) for _, spectra in batches]

    def iterate(models: WordModels, passes: int) -> WordModels:
        nonlocal prior
        for _ in range(passes):
            tasks = [
                partial(_statistics, models.subset([word]), prior, takes.cepstra, spectra, distortions)
                for (word, spectra), distortions in zip(batches, known, strict=True)
            ]
            parts, found = zip(*workers.run(tasks, "adaptive training"), strict=True)
            models = _bounded(takes.estimate(models, takes.assemble(models, parts)), models)
            # Any channel could be moved into the means: keep the average channel at zero.
            centre = np.mean([one.channel for batch in found for one in batch], axis=0)
            models.means[:CEPSTRA] += centre[:, None]
            known[:] = [[replace(one, channel=one.channel - centre) for one in batch] for batch in found]
            spread = np.mean([np.log(one.noise_variance) for batch in found for one in batch], axis=0)
            prior = replace(prior, noise_variance=np.exp(spread))
        return models

    sketch = models = iterate(models, SKETCH_PASSES)
    rng = np.random.default_rng(seed)
    while len(models.log_weights) < sizes.sum():
        models = iterate(split(models, sizes, rng), 1)
    return Acoustics(_any_speech(sketch, seed), sketch, models, prior, np.zeros_like(models.means))


def _bounded(new: WordModels, old: WordModels) -> WordModels:
    """The mapping is far from linear for a Gaussian near the noise, and there a whole step can diverge."""
    reach = MOST_STEP * np.sqrt(old.variances)
    means = np.clip(new.means, old.means - reach, old.means + reach)
    return new.with_gaussians(means, np.clip(new.variances, old.variances / 2, old.variances * 1.5))


def clean_statistics(heard: Compensated, statistics: Array) -> Array:
    """Turn the statistics of noisy frames into the expected ones of the clean speech under them.

    By Fisher's identity both give the clean Gaussians the same gradient, and that fixes them.
    """
    gradient, counts = heard.gradient(statistics), statistics[-1]
    means, variances = heard.clean.means, heard.clean.variances
    errors = variances * gradient.means
    scatter = variances * (counts + 2 * variances * gradient.variances)
    sums = errors + counts * means
    return np.vstack([scatter + means * (errors + sums), sums, counts])


def _statistics(
    models: WordModels, prior: Prior, cepstra: Cepstra, spectra: Sequence[Array], known: Known
) -> tuple[Array, list[Distortion]]:
    total, found = np.zeros((2 * FEATURES + 1, len(models.log_weights))), []
    for spectrum, distortion in zip(spectra, known, strict=True):
        features = cepstra.features(stretch(spectrum, len(models.stay) - 1))
        frames, start = expand(features), first_guess(features, prior)
        done = listen(models, frames, distortion or listen(models, frames, start).refined(ONLY_WORD, prior, start))
        statistics = done.found.statistics(ONLY_WORD)
        total += clean_statistics(done.heard, statistics)
        found.append(refine(done.heard, statistics, prior, start))
    return total, found


def cleaner_half(takes: Takes) -> Takes:
    """Each word's takes with the deepest pauses."""

    def floor(spectrum: Array) -> float:
        return np.sort(spectrum[:, -1])[len(spectrum) // 10]

    return replace(takes, spectra=[sorted(word, key=floor)[: max(len(word) // 2, 5)] for word in takes.spectra])


def _any_speech(sketch: WordModels, seed: int) -> WordModels:
    """The silence, and a word of one state whose Gaussians are clusters of all the words'."""
    from sklearn.cluster import KMeans

    first = sketch.first_gaussian[SILENCE + 1]
    means, variances = sketch.means[:, first:], sketch.variances[:, first:]
    points = (means / np.sqrt(variances.mean(axis=1, keepdims=True))).T.astype(float)
    count = min(SPEECH_GAUSSIANS, len(np.unique(points, axis=0)))
    members = KMeans(count, n_init=1, random_state=seed).fit_predict(points)[:, None] == np.arange(count)
    average = members / members.sum(axis=0)
    centres = means @ average
    return WordModels(
        single(np.hstack([sketch.means[:, :first], centres])),
        single(np.hstack([sketch.variances[:, :first], (variances + means**2) @ average - centres**2])),
        single(np.concatenate([sketch.log_weights[:first], np.log(members.mean(axis=0))])),
        single(np.array([0.5, 0.97])),
        np.array([0, first, first + count]),
        np.array([1, 2]),
    )
