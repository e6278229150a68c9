"""A denoising method with what it has been told about the noise, for arrays and for streams."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from edlasr.arrays import Array
from edlasr.audio.samples import Sound, require_rate, resample, to_float, to_mono
from edlasr.enhance.a_priori import APrioriGain, mpe_table
from edlasr.enhance.frames import Framing, Rule, apply_rules
from edlasr.enhance.mpe import PaperMpe
from edlasr.enhance.noise_model import NoiseModel, noise_frames
from edlasr.enhance.offset import dc_offset
from edlasr.enhance.settings import DenoiseSettings
from edlasr.enhance.spectral import DecisionDirected
from edlasr.errors import UserError

OPENING_SECONDS = 30  # how much of a recording gives its pauses and its offset, and how much of a noise is used

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Denoiser:
    """`noise` and `speech` are what the GMM methods and BNMF learn from, once for each sample rate that they meet.

    Without `noise` they learn from each recording's own pauses.
    """

    settings: DenoiseSettings
    noise: Sound | NoiseModel | None = None
    speech: Sequence[Sound] = ()
    _learnt: dict[tuple[str, int], Array | NoiseModel] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        bnmf = self.settings.method == "bnmf"
        method = self.settings.method
        if bnmf and not self.speech:
            raise UserError("bnmf needs clean speech to learn from: pass --speech")
        if bnmf and isinstance(self.noise, NoiseModel):
            raise UserError("bnmf needs a recording of the noise, not a noise model")
        if self.speech and not bnmf:
            log.warning("%s learns nothing from clean speech, so that is not used.", method)
        if self.noise is not None and not (bnmf or self.settings.mixture):
            log.warning("%s follows the noise in the recording itself, so the noise given is not used.", method)

    def __call__(self, samples: Array, rate: int) -> Array:
        """Float32 (samples,) or (samples, channels), in and out."""
        if not samples.size:
            return samples
        return np.concatenate(list(self.stream([samples.reshape(len(samples), -1)], rate))).reshape(samples.shape)

    def stream(self, pieces: Iterable[Array], rate: int) -> Iterator[Array]:
        """Pieces are (samples, channels). Memory does not grow with the length of the stream."""
        rate = require_rate(rate, lowest=1)
        pieces = iter(pieces)
        opening = []
        for piece in pieces:
            opening.append(piece)
            if sum(map(len, opening)) >= OPENING_SECONDS * rate:
                break
        if not opening:
            return iter(())
        most = OPENING_SECONDS * rate
        channels = np.concatenate([piece[:most] for piece in opening])[:most].T
        offsets = [dc_offset(channel, rate) for channel in channels]

        def own_sound() -> Array:
            return np.concatenate([to_mono(piece[:most]) for piece in opening])[:most]

        framing = Framing(rate, not (self.settings.method.startswith("mpe") and self.settings.preset == "paper"))
        return apply_rules(chain(opening, pieces), framing, self._rule(framing, own_sound), offsets)

    def noise_model(self, rate: int) -> NoiseModel:
        """The model of the noise that was given."""
        assert self.noise is not None
        if isinstance(self.noise, NoiseModel):
            if self.noise.rate != rate:
                raise UserError(f"the noise model is for {self.noise.rate} Hz, not {rate} Hz; fit another")
            return self.noise
        model = self._learnt.get(("gmm", rate)) or NoiseModel.fit(_opening(self.noise, rate), rate)
        assert isinstance(model, NoiseModel)
        self._learnt["gmm", rate] = model
        return model

    def _rule(self, framing: Framing, own_sound: Callable[[], Array]) -> Callable[[], Rule]:
        settings = self.settings
        rate = framing.rate
        if settings.method in ("wiener", "lsa"):
            return partial(DecisionDirected, settings.method == "lsa")
        if settings.method == "bnmf":
            return self._bnmf(framing, own_sound)
        model = None
        if settings.mixture:
            model = self.noise_model(rate) if self.noise else NoiseModel.fit(own_sound(), rate, pauses_only=True)
        if settings.preset == "paper":
            return partial(PaperMpe, settings.tolerance, settings.reach, model)
        return partial(APrioriGain, framing, settings.pooled, mpe_table(model, settings.tolerance))

    def _bnmf(self, framing: Framing, own_sound: Callable[[], Array]) -> Callable[[], Rule]:
        from edlasr.enhance.bnmf import NOISE_BASES, Bnmf, learn_dictionary, speech_dictionary

        rate = framing.rate
        learnt = self._learnt
        if ("speech", rate) not in learnt:
            learnt["speech", rate] = speech_dictionary([_opening(sound, rate) for sound in self.speech], framing)
        if not isinstance(self.noise, tuple):
            learnt["noise", rate] = learn_dictionary(noise_frames(own_sound(), framing, True), NOISE_BASES)
        elif ("noise", rate) not in learnt:
            learnt["noise", rate] = learn_dictionary(
                noise_frames(_opening(self.noise, rate), framing, False), NOISE_BASES
            )
        return partial(Bnmf, np.asarray(learnt["speech", rate]), np.asarray(learnt["noise", rate]))


def _opening(sound: Sound, rate: int) -> Array:
    samples, own_rate = sound
    return resample(samples[: OPENING_SECONDS * own_rate], own_rate, rate)


def denoise(
    samples: ArrayLike,
    rate: int,
    method: str = DenoiseSettings.method,
    preset: str = DenoiseSettings.preset,
    noise: ArrayLike | NoiseModel | None = None,
    speech: Sequence[ArrayLike] = (),
    epsilon: float | None = None,
    tau: int | None = None,
) -> Array:
    """Remove the noise from a recording.

    Parameters
    ----------
    samples : array of shape (samples,) or (samples, channels)
        Integers or floats.
    rate : int
        In Hz, of `samples`, `noise` and `speech` alike.
    method : {"mpe-1-g", "mpe-2-g", "mpe-1-gmm", "mpe-2-gmm", "wiener", "lsa", "bnmf"}
    preset : {"best", "paper"}
        For the MPE methods: edlasr's own form, or the published one.
    noise : array or NoiseModel, optional
        The noise alone, for the `gmm` methods and `bnmf`. By default they learn from the pauses.
    speech : list of arrays
        Clean recordings, which `bnmf` needs.
    epsilon : float, optional
        The MPE methods' tolerance ε, in standard deviations of the noise. It is 0.1 in `best` and 3 in `paper`.
    tau : int, optional
        The τ of the `mpe-2` methods in the preset `paper`: the risk is summed over 2τ + 1 frames. By default it is 3.

    Returns
    -------
    ndarray of float32
        In the shape of `samples`, with full scale at 1 and no DC offset.

    References
    ----------
    Sadasivan, Mukherjee and Seelamantula, "Speech enhancement using the minimum-probability-of-error criterion".
    """
    rate = require_rate(rate, lowest=1)
    known = noise if noise is None or isinstance(noise, NoiseModel) else (to_mono(to_float(noise)), rate)
    clean = [(to_mono(to_float(one)), rate) for one in speech]
    return Denoiser(DenoiseSettings(method, preset, epsilon, tau), known, clean)(to_float(samples), rate)
