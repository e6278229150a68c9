"""MFCCs for use elsewhere: as an array, or as a Kaldi archive."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from numpy.typing import ArrayLike

from edlasr.arrays import Array
from edlasr.audio.samples import require_rate, to_float, to_mono
from edlasr.corpus.tables import write_table
from edlasr.corpus.utterance import Utterance
from edlasr.errors import UserError
from edlasr.features.cepstra import Cepstra
from edlasr.features.frontend import FRAME_SECONDS, FrontEnd
from edlasr.files import atomic
from edlasr.workers import Workers, batched

CHUNK_SIZE = 100


def mfcc(samples: ArrayLike, rate: int, cmn: bool = False) -> Array:
    """The 39 MFCCs of a recording, every 10 ms, from mel bands that reach half the sample rate.

    Parameters
    ----------
    samples : array of shape (samples,) or (samples, channels)
        Integers or floats. Their level does not matter.
    rate : int
        In Hz.
    cmn : bool
        Whether to subtract the recording's cepstral mean.

    Returns
    -------
    ndarray of shape (frames, 39)
        Log energy and c1 to c12, their deltas, and their delta-deltas.
    """
    rate = require_rate(rate)
    front_end = FrontEnd.at(rate)
    mono = to_mono(to_float(samples))
    if len(mono) < front_end.frame:
        raise UserError(f"{len(mono)} samples are too few for one frame of {FRAME_SECONDS} s")
    return Cepstra(cmn=cmn).features(front_end.spectrum(mono, rate))


def export_features(
    utterances: Sequence[Utterance], ark: Path, scp: Path, rate: int, cmn: bool, workers: Workers
) -> None:
    from kaldiio import save_mat

    places = {}
    path = str(ark.absolute())
    with atomic(ark) as scratch, scratch.open("wb", buffering=1 << 20) as file:
        for piece in workers.map(partial(_features, rate, cmn), batched(utterances, CHUNK_SIZE), "features"):
            for key, features in piece:
                file.write(f"{key} ".encode())
                places[key] = f"{path}:{file.tell()}"
                save_mat(file, features)
    write_table(scp, places)


def _features(rate: int, cmn: bool, utterances: Sequence[Utterance]) -> list[tuple[str, Array]]:
    front_end = FrontEnd.at(require_rate(rate))
    cepstra = Cepstra(cmn=cmn)
    return [(one.id, cepstra.features(front_end.spectrum(*one.read()))) for one in utterances]
