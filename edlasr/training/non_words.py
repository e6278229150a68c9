"""Made-up speech and sounds that are no word of the vocabulary, for the network's background output."""

from collections.abc import Sequence

import numpy as np

from edlasr.arrays import Array
from edlasr.features.cepstra import DCT
from edlasr.features.frontend import BANDS
from edlasr.training.augment import COLOUR, excerpt

PIECE_FRAMES, PIECES = (8, 24), (2, 12)  # of made-up talk: the length of a piece, and their number
SOUND_FRAMES = 5, 100


def non_word(words: Sequence[Array], recorded: Sequence[Array], flicker: Array, rng: np.random.Generator) -> Array:
    """Mel energies, (frames, BANDS), from the log-mel frames of spoken `words` and of any `recorded` background."""
    kind = rng.random()
    if recorded and rng.random() < 0.5:
        return np.exp(recorded[int(rng.integers(len(recorded)))][:, :BANDS])
    if kind < 0.2:
        return np.exp(words[int(rng.integers(len(words)))][::-1, :BANDS])
    return _talk(words, rng) if kind < 0.7 else _sound(flicker, rng)


def _talk(words: Sequence[Array], rng: np.random.Generator) -> Array:
    """Pieces of words, each about a syllable and none a whole word, which fade into each other."""
    pieces = []
    for index in rng.integers(len(words), size=rng.integers(*PIECES)):
        word = words[index]
        length = max(min(int(rng.integers(*PIECE_FRAMES)), len(word) // 2), 1)
        start = rng.integers(len(word) - length + 1)
        pieces.append(word[start : start + length, :BANDS] + np.float32(rng.uniform(-1.5, 0)))
    joined = np.concatenate(pieces)
    for seam in np.cumsum([len(piece) for piece in pieces])[:-1]:
        before = joined[seam - 1].copy()
        after = joined[seam].copy()
        joined[seam - 1] = (2 * before + after) / 3
        joined[seam] = (before + 2 * after) / 3
    return np.exp(joined)


def _sound(flicker: Array, rng: np.random.Generator) -> Array:
    """Coloured noise or a few gliding tones, which are steady, or die away, or are struck again and again."""
    frames = np.arange(rng.integers(*SOUND_FRAMES))[:, None]
    if rng.random() < 0.5:
        colour = np.exp((1.5 * rng.standard_normal(len(DCT), np.float32) * COLOUR) @ DCT)
        power = excerpt(flicker, len(frames), rng) * colour
    else:
        glide = rng.normal(0, 2) * np.sin(frames / rng.uniform(3, 30))
        tones = rng.uniform(0, BANDS, rng.integers(1, 5))
        power = sum((np.exp(-2 * (np.arange(BANDS) - tone - glide) ** 2) for tone in tones), np.full(BANDS, 1e-3))
    decay = rng.choice([0, rng.uniform(0.02, 0.8)])
    return (power * np.exp(-np.minimum(decay * (frames % rng.integers(8, 120)), 12))).astype(np.float32)
