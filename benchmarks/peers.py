"""Other people's Python packages, each behind one function and with its own default settings."""

import tempfile
from collections.abc import Callable, Sequence

import numpy as np

from edlasr.arrays import Array
from edlasr.audio.samples import Sound, resample


def _pcm(samples: Array) -> Array:
    return np.rint(samples * 32767).clip(-32768, 32767).astype(np.int16)


def _same_length(samples: Array, like: Array) -> Array:
    return np.pad(samples[: len(like)], (0, max(len(like) - len(samples), 0))).astype(np.float32)


def logmmse(samples: Array, rate: int) -> Array:
    with np.errstate(all="ignore"):  # on import it makes numpy raise, and this puts that back afterwards
        from logmmse import logmmse

        np.seterr(all="ignore")
        return _same_length(logmmse(_pcm(samples), rate) / 32767, samples)


def noisereduce(samples: Array, rate: int) -> Array:
    from noisereduce import reduce_noise

    return reduce_noise(samples, rate)


def rnnoise(samples: Array, rate: int) -> Array:
    """It works at 48 kHz, in frames of 10 ms, and two frames late."""
    from pyrnnoise import rnnoise

    size, state = rnnoise.FRAME_SIZE, rnnoise.create()
    wide = _pcm(resample(samples, rate, 48000))
    frames = np.pad(wide, (0, 2 * size + -len(wide) % size)).reshape(-1, size)
    cleaned = np.concatenate([rnnoise.process_mono_frame(state, frame)[0] for frame in frames])[2 * size :]
    rnnoise.destroy(state)
    return _same_length(resample(np.float32(cleaned / 32767), 48000, rate), samples)


def native_fbank_mfcc(samples: Array, rate: int) -> Array:
    """13 static coefficients, with no deltas."""
    import kaldi_native_fbank as knf

    options = knf.MfccOptions()
    options.frame_opts.samp_freq, options.frame_opts.dither = rate, 0
    computer = knf.OnlineMfcc(options)
    computer.accept_waveform(rate, samples.tolist())
    computer.input_finished()
    return np.array([computer.get_frame(i) for i in range(computer.num_frames_ready)])


def psf_mfcc(samples: Array, rate: int) -> Array:
    from python_speech_features import delta, mfcc

    static = mfcc(samples + 1e-6, rate, winfunc=np.hamming)
    slopes = delta(static, 2)
    return np.hstack([static, slopes, delta(slopes, 2)])


def stock_hmmlearn(sounds: Sequence[Sound], words: Sequence[str]) -> None:
    """Train a left-to-right GMMHMM of 12 states and 4 Gaussians for each word."""
    from hmmlearn.hmm import GMMHMM

    for word in sorted(set(words)):
        takes = [psf_mfcc(*sound) for sound, said in zip(sounds, words, strict=True) if said == word]
        model = GMMHMM(12, 4, init_params="mcw", random_state=0)
        model.startprob_, model.transmat_ = np.eye(12)[0], (np.eye(12) + np.eye(12, k=1)) / 2
        model.transmat_[-1, -1] = 1
        model.fit(np.concatenate(takes), [len(take) for take in takes])


def pocketsphinx(words: Sequence[str]) -> Callable[[Sound], str]:
    """Its own English model, with a grammar of those of the words that are in its dictionary."""
    from pocketsphinx import Decoder

    decoder = Decoder(lm=None, loglevel="FATAL")
    known = [word for word in words if decoder.lookup_word(word)]
    decoder.add_jsgf_string("words", f"#JSGF V1.0; grammar words; public <word> = {' | '.join(known)};")
    decoder.activate_search("words")

    def recognise(sound: Sound) -> str:
        decoder.start_utt()
        decoder.process_raw(_pcm(resample(*sound, 16000)).tobytes(), full_utt=True)
        decoder.end_utt()
        return decoder.hyp().hypstr if decoder.hyp() else ""

    return recognise


def pocketsphinx_keywords(words: Sequence[str]) -> Callable[[Array, int], list[tuple[str, float]]]:
    """Keyword search with its own English model and a lenient threshold: each detection, and its score."""
    from pocketsphinx import Decoder

    with tempfile.NamedTemporaryFile("w") as keywords:
        keywords.write("".join(f"{word} /1e-20/\n" for word in words))
        keywords.flush()
        decoder = Decoder(kws=keywords.name, loglevel="FATAL")

    def search(samples: Array, rate: int) -> list[tuple[str, float]]:
        wide = resample(samples, rate, 16000)
        decoder.start_utt()
        decoder.process_raw(np.int16(wide / (np.abs(wide).max() + 1e-9) * 20000).tobytes(), full_utt=True)
        decoder.end_utt()
        return [(one.word.strip(), one.prob) for one in decoder.seg() or ()]

    return search
