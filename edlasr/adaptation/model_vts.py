"""The model domain of EDL: an environment sets what each clip's distortion is expected to be, and tunes the result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from edlasr.adaptation.cascade import Acoustics, Hearing, Tuning, listen, own_distortion, survey
from edlasr.adaptation.distortion import Prior
from edlasr.adaptation.mce import Parameters
from edlasr.adaptation.speaker import hear_speaker
from edlasr.adaptation.vts import Distortion
from edlasr.arrays import Array
from edlasr.features.cepstra import CEPSTRA, DCT, FEATURES, Cepstra
from edlasr.hmm.models import WordModels, single
from edlasr.hmm.search import ONLY_WORD, Search
from edlasr.hmm.verdict import Verdict

START_CLIPS = 400
START_ITERATIONS = 2
RIVALS = 2

# How far a GPD step moves each offset.
STEPS = {"noise": 0.7, "log_noise_variance": 0.7, "channel": 0.2, "log_phase": 0.4}

Contender = tuple[WordModels, Distortion, float]


@dataclass(frozen=True, eq=False)
class ModelVts:
    """A `mce.Domain`. Maximum likelihood sets the prior. MCE learns offsets to each finalist's own distortion."""

    acoustics: Acoustics
    cepstra: Cepstra

    steps = STEPS

    def neutral(self) -> Parameters:
        sizes = {"noise": CEPSTRA, "channel": CEPSTRA, "log_phase": 1}
        prior = {f"prior_{name}": single(value) for name, value in vars(self.acoustics.prior).items()}
        return prior | {name: np.zeros(sizes.get(name, FEATURES), np.float32) for name in STEPS}

    def smoothed(self, gradient: Array) -> Array:
        return gradient

    def log_mel(self, theta: Parameters) -> tuple[Array, Array]:
        return theta["noise"] @ DCT, (theta["prior_channel"] + theta["channel"]) @ DCT

    def overview(self, spectrum: Array, theta: Parameters | None) -> Search:
        return survey(self._under(theta)[0], self.cepstra.features(spectrum)).sketch.found

    def judge(self, spectrum: Array, theta: Parameters | None) -> Verdict:
        acoustics, tuning = self._under(theta)
        return Hearing(acoustics, self.cepstra.features(spectrum), tuning).verdict()

    def judge_speaker(self, spectra: Sequence[Array], theta: Parameters | None) -> list[Verdict]:
        acoustics, tuning = self._under(theta)
        return hear_speaker(acoustics, [self.cepstra.features(one) for one in spectra], tuning)

    def start(self, spectra: Sequence[Array], truths: Sequence[int]) -> Parameters:
        """The average channel and noise variance of the clips, each fitted on its own word."""
        theta, step = self.neutral(), -(-len(spectra) // START_CLIPS)
        for _ in range(START_ITERATIONS):
            acoustics, found = self._under(theta)[0], []
            for spectrum, truth in zip(spectra[::step], truths[::step], strict=True):
                first = survey(acoustics, self.cepstra.features(spectrum))
                done = listen(acoustics.words.subset([truth]), first.frames, first.distortion)
                found.append(done.refined(ONLY_WORD, acoustics.prior, first.start))
            theta["prior_channel"] = np.mean([one.channel for one in found], axis=0)
            theta["prior_noise_variance"] = np.exp(np.mean([np.log(one.noise_variance) for one in found], axis=0))
        return theta

    def prepare(self, spectrum: Array, truth: int, theta: Parameters) -> tuple[Array, list[Contender]]:
        """The clip's frames; then its own word and its closest rivals, each with the distortion that suits it."""
        acoustics, tuning = self._under(theta)
        hearing = Hearing(acoustics, self.cepstra.features(spectrum), tuning)
        words, first = hearing.verdict().contest(truth, RIVALS), hearing.survey
        done = listen(acoustics.words.subset(words), first.frames, first.distortion)
        return first.frames, [own_distortion(done, place, acoustics.prior, first.start) for place in range(len(words))]

    def misclassification(self, prepared: tuple[Array, list[Contender]], theta: Parameters) -> tuple[float, Parameters]:
        frames, contenders = prepared
        passes = [listen(models, frames, _tune(theta, distortion)) for models, distortion, _ in contenders]
        scores = np.array([done.found.scores[0] + cost for done, (*_, cost) in zip(passes, contenders, strict=True)])
        rival, total = 1 + int(scores[1:].argmax()), dict.fromkeys(STEPS, np.zeros(1))
        for place, sign in (rival, 1), (0, -1):
            distortion, gradient = passes[place].heard.distortion, passes[place].gradient(ONLY_WORD).distortion
            parts: dict[str, Array | float] = {
                "noise": gradient.noise,
                "channel": gradient.channel,
                "log_noise_variance": gradient.noise_variance * distortion.noise_variance,
                "log_phase": gradient.phase * distortion.phase,
            }
            total = {name: total[name] + sign / len(frames) * parts[name] for name in STEPS}
        return float(scores[rival] - scores[0]) / len(frames), total

    def _under(self, theta: Parameters | None) -> tuple[Acoustics, Tuning | None]:
        if theta is None:
            return self.acoustics, None
        prior = Prior(**{name: theta[f"prior_{name}"] for name in vars(self.acoustics.prior)})
        return replace(self.acoustics, prior=prior), partial(_tune, theta)


def _tune(theta: Parameters, distortion: Distortion) -> Distortion:
    return Distortion(
        distortion.noise + theta["noise"],
        distortion.noise_variance * np.exp(theta["log_noise_variance"]),
        distortion.channel + theta["channel"],
        distortion.warp,
        distortion.phase * float(np.exp(theta["log_phase"][0])),
    )
