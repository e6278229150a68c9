"""Any denoiser in front of the recogniser.

A model file can name only the Gaussian MPE methods, and never a user's code. The others are run over whole data
directories, and an ordinary model is trained on what comes out.
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from edlasr.arrays import Array
from edlasr.audio.reading import wav_bytes
from edlasr.audio.samples import to_float
from edlasr.audio.silence import Gaps
from edlasr.corpus.utterance import MIN_CLIP_SECONDS, Utterance
from edlasr.enhance.denoiser import Denoiser
from edlasr.enhance.settings import DenoiseSettings
from edlasr.errors import UserError, blame
from edlasr.features.frontend import MIN_SOUND_SECONDS
from edlasr.files import write_bytes
from edlasr.user_code import UserFunction
from edlasr.workers import Workers, batched, subsample

LENGTH_SLACK_SECONDS = 0.1  # framing may cost a denoiser this much of its input, or add it
BNMF_CLIPS = 60  # of its clean speech
CHUNK_SIZE = 100

Enhancer = Callable[[Array, int], Array]


def enhancer_for(method: str, clean_speech: Sequence[Utterance]) -> Enhancer:
    """BNMF learns from the `clean_speech`, and takes the noise from each utterance's pauses."""
    if function := UserFunction.named(method):
        function.load()
        return partial(_users_enhancer, function)
    if method != "bnmf":
        return Denoiser(DenoiseSettings(method))
    speech = [one.read() for one in subsample(clean_speech, BNMF_CLIPS)]
    denoiser = Denoiser(DenoiseSettings(method), speech=speech)
    denoiser(*speech[0])  # learns its dictionary once, before it is sent to the workers
    return denoiser


def _users_enhancer(function: UserFunction, samples: Array, rate: int) -> Array:
    result = function(samples.copy(), rate)
    with blame(function):
        try:
            cleaned = to_float(result)
        except (ValueError, TypeError, RuntimeError) as error:
            cause = error if isinstance(result, np.ndarray) else f"it returned {type(result).__name__}"
            raise UserError(f"must return an array of samples: {cause}") from error
        if cleaned.size != len(cleaned) or abs(len(cleaned) - len(samples)) > LENGTH_SLACK_SECONDS * rate:
            raise UserError(
                f"was given {len(samples)} samples and returned the shape {cleaned.shape}; "
                "it must keep the length, the rate and the one channel"
            )
    return np.pad(cleaned.ravel(), (0, len(samples)))[: len(samples)]


def enhance_all(
    enhance: Enhancer, utterances: Sequence[Utterance], home: Path, staging: Path, workers: Workers
) -> list[Utterance]:
    """The audio is written to `staging`, and named as lying in `home`."""
    chunks = batched(list(enumerate(utterances)), CHUNK_SIZE)
    return [
        one for chunk in workers.map(partial(_enhance, enhance, home, staging), chunks, "denoising") for one in chunk
    ]


def _enhance(
    enhance: Enhancer, home: Path, staging: Path, numbered: Sequence[tuple[int, Utterance]]
) -> list[Utterance]:
    """The denoiser gets what MPE gets in the front end: gaps closed, no offset, and a peak of 1.

    Only its change is scaled back, so one that does nothing leaves every sample as it was.
    """
    done = []
    for number, utterance in numbered:
        samples, rate = utterance.read()
        samples = Gaps.find(samples, rate, MIN_SOUND_SECONDS).close(samples)
        centred = samples - samples.mean()
        peak = max(np.abs(centred).max(), 1e-12)
        with blame(f"utterance {utterance.id}"):
            cleaned = samples + peak * (enhance(centred / peak, rate) - centred / peak)
        name = Path("wav", f"{number:06d}.wav")
        cleaned = np.pad(cleaned, (0, max(round(MIN_CLIP_SECONDS * rate) - len(cleaned), 0)))
        write_bytes(staging / name, wav_bytes(cleaned, rate))
        done.append(Utterance(utterance.id, str(home / name), utterance.words, utterance.speaker))
    return done
