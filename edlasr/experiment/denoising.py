"""The denoising recipe: the MPE paper's comparison, by noise and input SNR."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import FiniteFloat

from edlasr.arrays import Array
from edlasr.audio.reading import read_audio
from edlasr.audio.samples import resample
from edlasr.corpus import synth
from edlasr.corpus.finding import audio_files
from edlasr.corpus.noise import add_noise, choose_noises, generate, halves, read_noise, seeded
from edlasr.enhance.denoiser import OPENING_SECONDS, Denoiser
from edlasr.enhance.noise_model import NoiseModel
from edlasr.enhance.settings import METHODS, DenoiseSettings
from edlasr.errors import UserError, blame, require_whole
from edlasr.evaluation.denoising import quality_by_snr, quality_table
from edlasr.evaluation.export import export, exported_files, markdown_image
from edlasr.evaluation.plots import spectrograms
from edlasr.evaluation.quality import quality, require_measurable
from edlasr.evaluation.tables import Row, as_markdown, distinct
from edlasr.experiment.config import ConfigPath, OneOrMore
from edlasr.experiment.stages import Stage
from edlasr.files import digest, read_text, write_text
from edlasr.jobs import Workers

RATE = 8000  # the paper's
DEFAULT_NOISES = ("cockpit", "car", "street")
PICTURED_SNR = 10
SYSTEMS = {method: DenoiseSettings(method, "paper") for method in METHODS} | {"default": DenoiseSettings()}


@dataclass(frozen=True)
class Settings:
    """conf/default.yaml describes these, and holds their defaults."""

    speech: ConfigPath | None
    sentences: list[str]
    noise_dir: ConfigPath | None
    noises: OneOrMore[str] | None
    snrs: OneOrMore[FiniteFloat]
    realisations: int
    seed: int

    def __post_init__(self) -> None:
        require_whole("realisations", self.realisations, 1, 1000)
        require_whole("seed", self.seed, 0, 2**32 - 1)
        if not self.snrs or self.noises == []:
            raise UserError("snrs and noises cannot be empty")


@dataclass(frozen=True, eq=False)
class _Trial:
    """One noise: denoisers that have learnt from its first half, and its second half to test on."""

    name: str
    denoisers: Mapping[str, Denoiser]
    noise: Array
    sentences: Mapping[str, Array]
    settings: Settings

    def outputs(self, sentence: str, snr: float, realisation: int) -> dict[str, Array]:
        rng = seeded(self.settings.seed, self.name, sentence, realisation)
        noisy = add_noise(self.sentences[sentence], RATE, self.noise, snr, rng)
        level, outputs = (noisy - self.sentences[sentence]).std(), {"noisy": noisy}
        for name, denoiser in self.denoisers.items():
            if isinstance(model := denoiser.noise, NoiseModel):  # as if it had been fitted at this SNR
                denoiser = replace(denoiser, noise=replace(model, scale=model.scale * level))
            outputs[name] = denoiser(noisy, RATE)
        return outputs

    def measure(self, snr: float) -> list[Row]:
        scores = []
        for sentence, clean in self.sentences.items():
            for realisation in range(self.settings.realisations):
                with blame(_place(self.settings, sentence)):
                    scores.append(
                        [quality(clean, one, RATE) for one in self.outputs(sentence, snr, realisation).values()]
                    )
        rows, noisy_ssnr = [], np.mean([trial[0].ssnr for trial in scores])
        for name, own in zip(["noisy", *self.denoisers], zip(*scores, strict=True), strict=True):
            stois = [one.stoi for one in own if not np.isnan(one.stoi)]
            rows.append(
                {
                    "system": name,
                    "noise": self.name,
                    "snr": snr,
                    "synthetic": self.settings.speech is None,
                    "ssnr_gain": np.mean([one.ssnr for one in own]) - noisy_ssnr,
                    "pesq": np.mean([one.pesq for one in own]),
                    "stoi": np.mean(stois) if stois else None,
                    "trials": len(own),
                    "stoi_trials": len(stois),
                }
            )
        return rows


def _place(settings: Settings, sentence: str) -> object:
    return settings.speech / sentence if settings.speech else sentence


def stages(settings: Settings, folder: Path, workers: Workers) -> tuple[list[Stage], list[Path]]:
    """The stages, and the files that they read."""
    noises = choose_noises(settings.noise_dir, settings.noises, DEFAULT_NOISES)
    files = audio_files(settings.speech) if settings.speech else []
    if len(files if settings.speech else settings.sentences) < 2:
        raise UserError(f"{settings.speech or 'sentences'}: needs two sentences at least, to learn from and to test on")
    read = [*files, *filter(None, noises.values())]
    measure = Stage(
        "denoise and measure",
        partial(_measure, settings, files, noises, folder, workers),
        outputs=["results.json", *exported_files(plots=["spectrograms"])],
        code=[__name__],
        inputs={"the settings": settings, "the input files": [(path, digest(path)) for path in read]},
    )
    reports = ["RESULTS.md", *exported_files(["quality"], ["quality"])]
    return [measure, Stage("report", partial(_report, folder), reports, [__name__], after=[0])], read


def _measure(
    settings: Settings, files: Sequence[Path], noises: Mapping[str, Path | None], folder: Path, workers: Workers
) -> None:
    """The first third of the sentences is BNMF's clean speech, and the rest are the test."""
    if settings.speech:
        speech = {
            path.relative_to(settings.speech).as_posix(): resample(*read_audio(path, OPENING_SECONDS), RATE)
            for path in files
        }
    else:
        speech = {
            text: synth.speak([text], voice, "en", settings.seed)[0] for voice, text in enumerate(settings.sentences)
        }
    names, count = list(speech), -(-len(speech) // 3)
    known, tested = [(speech[name], RATE) for name in names[:count]], {name: speech[name] for name in names[count:]}
    for name, samples in speech.items():
        with blame(_place(settings, name)):
            if name in tested or not samples.any():
                require_measurable(samples, RATE)
    trials = []
    for name, path in noises.items():
        learn, test = halves(read_noise(path) if path else generate(name, settings.seed, known), RATE)
        model = NoiseModel.fit(learn / learn.std(), RATE)
        denoisers = {
            system: Denoiser(chosen, model if chosen.mixture else None)
            for system, chosen in SYSTEMS.items()
            if system != "bnmf"
        }
        denoisers["bnmf"] = Denoiser(SYSTEMS["bnmf"], (learn, RATE), known)
        trials.append(_Trial(name, {system: denoisers[system] for system in SYSTEMS}, test, tested, settings))
    # This also makes each BNMF learn its dictionaries once, before it is sent to the workers.
    pictured = [trial.outputs(names[count], PICTURED_SNR, 0) for trial in trials][-1]
    title = f"{trials[-1].name} noise at {PICTURED_SNR} dB{'' if settings.speech else ' (synthetic speech)'}"
    sounds = {name: (samples, RATE) for name, samples in ({"clean": speech[names[count]]} | pictured).items()}
    export(folder, {}, {"spectrograms": spectrograms(title, sounds, (4, 2.2), list(noises))})
    measured = workers.run([partial(trial.measure, snr) for trial in trials for snr in settings.snrs], "measuring")
    write_text(folder / "results.json", json.dumps([row for rows in measured for row in rows], indent=1) + "\n")


def _report(folder: Path) -> None:
    rows = json.loads(read_text(folder / "results.json"))
    tables = [quality_table(rows), *(quality_table(rows, noise) for noise in distinct(rows, "noise"))]
    export(folder, {"quality": tables[0]}, {"quality": (plot := quality_by_snr(rows))})
    images = f"{markdown_image('quality', plot)}\n![Spectrograms](plots/spectrograms.png)\n"
    write_text(folder / "RESULTS.md", f"# Denoising\n\n{as_markdown(tables)}\n## Plots\n\n{images}")
