"""The MPE paper's comparison in one noise: the quality of each denoiser's output, by input SNR."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from edlasr.arrays import Array
from edlasr.audio.reading import read_audio
from edlasr.audio.samples import resample
from edlasr.corpus import synth
from edlasr.corpus.finding import audio_files
from edlasr.corpus.noise import add_noise, generate, halves, read_noise, seeded
from edlasr.corpus.tables import read_lines
from edlasr.enhance.denoiser import OPENING_SECONDS, Denoiser
from edlasr.enhance.noise_model import NoiseModel
from edlasr.enhance.settings import EXAMPLE_SNR, DenoiseSettings, published_methods
from edlasr.errors import UserError, blame
from edlasr.evaluation.quality import quality, require_measurable

RATE = 8000  # the paper's


@dataclass(frozen=True, eq=False)
class Trial:
    """One noise: denoisers that have learnt from its first half, and its second half to test on.

    The `sentences` are by name. They come from the folder or the text file `source`.
    """

    name: str
    denoisers: Mapping[str, Denoiser]
    noise: Array
    source: Path
    sentences: Mapping[str, Array]
    realisations: int
    seed: int

    @classmethod
    def of(
        cls, source: Path, noise: str | Path, realisations: int, seed: int, epsilon: float | None, tau: int | None
    ) -> Trial:
        """The first third of the sentences is BNMF's clean speech, and the rest are the test.

        `epsilon` and `tau` are for the published MPE methods; the system `default` stays as it is.
        """
        systems = published_methods(epsilon, tau) | {"default": DenoiseSettings()}
        speech = _sentences(source, seed)
        names = list(speech)
        count = -(-len(names) // 3)
        known = [(speech[name], RATE) for name in names[:count]]
        tested = {name: speech[name] for name in names[count:]}
        for name, samples in speech.items():
            with blame(_place(source, name)):
                if name in tested or not samples.any():
                    require_measurable(samples, RATE)
        learn, test = halves(read_noise(noise) if isinstance(noise, Path) else generate(noise, seed, known), RATE)
        model = NoiseModel.fit(learn / learn.std(), RATE)
        denoisers = {
            system: Denoiser(chosen, (learn, RATE), known)
            if system == "bnmf"
            else Denoiser(chosen, model if chosen.mixture else None)
            for system, chosen in systems.items()
        }
        denoisers["bnmf"](*known[0])  # learns its dictionaries once, before it is sent to the workers
        return cls(Path(noise).stem, denoisers, test, source, tested, realisations, seed)

    def write_examples(self, folder: Path) -> None:
        """The first sentence: clean, noisy, and through each denoiser. As floats, their levels compare."""
        sentence = next(iter(self.sentences))
        for name, samples in ({"clean": self.sentences[sentence]} | self.outputs(sentence, EXAMPLE_SNR, 0)).items():
            wavfile.write(folder / f"{name}.wav", RATE, samples.astype(np.float32))

    def outputs(self, sentence: str, snr: float, realisation: int) -> dict[str, Array]:
        rng = seeded(self.seed, self.name, sentence, realisation)
        noisy = add_noise(self.sentences[sentence], RATE, self.noise, snr, rng)
        level = (noisy - self.sentences[sentence]).std()
        outputs = {"noisy": noisy}
        for name, denoiser in self.denoisers.items():
            if isinstance(model := denoiser.noise, NoiseModel):  # as if it had been fitted at this SNR
                denoiser = replace(denoiser, noise=replace(model, scale=model.scale * level))
            outputs[name] = denoiser(noisy, RATE)
        return outputs

    def measure(self, snr: float) -> list[dict[str, object]]:
        scores = []
        for sentence, clean in self.sentences.items():
            for realisation in range(self.realisations):
                with blame(_place(self.source, sentence)):
                    scores.append(
                        [quality(clean, one, RATE) for one in self.outputs(sentence, snr, realisation).values()]
                    )
        rows = []
        noisy_ssnr = np.mean([trial[0].ssnr for trial in scores])
        for name, own in zip(["noisy", *self.denoisers], zip(*scores, strict=True), strict=True):
            stois = [one.stoi for one in own if not np.isnan(one.stoi)]
            rows.append(
                {
                    "system": name,
                    "noise": self.name,
                    "snr": snr,
                    "synthetic": self.source.is_file(),
                    "ssnr_gain": np.mean([one.ssnr for one in own]) - noisy_ssnr,
                    "pesq": np.mean([one.pesq for one in own]),
                    "stoi": np.mean(stois) if stois else None,
                    "trials": len(own),
                    "stoi_trials": len(stois),
                }
            )
        return rows


def _sentences(source: Path, seed: int) -> dict[str, Array]:
    """The sentences by name. Those of a text file are each said in another voice."""
    if source.is_dir():
        paths = audio_files(source)
        speech = {
            path.relative_to(source).as_posix(): resample(*read_audio(path, OPENING_SECONDS), RATE) for path in paths
        }
    else:
        speech = {text: synth.speak([text], voice, "en", seed)[0] for voice, text in enumerate(read_lines(source))}
    if len(speech) < 2:
        raise UserError(f"{source}: needs two sentences at least, to learn from and to test on")
    return speech


def _place(source: Path, sentence: str) -> object:
    return source / sentence if source.is_dir() else sentence
