"""`edlasr denoise`"""

import argparse
import zipfile
from dataclasses import replace

from edlasr.cli.options import add_jobs, report, settings_from, whole, workers_for_files
from edlasr.cli.usage import Reads, Writes
from edlasr.enhance.settings import EPSILONS, METHODS, PRESETS, TAU, DenoiseSettings
from edlasr.errors import UserError
from edlasr.files import check_outputs

MAX_SPEECH_FILES = 200


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Reads, metavar="IN", help="an audio file, or a folder of them")
    parser.add_argument("-o", "--output", required=True, type=Writes, metavar="OUT", help="likewise")
    parser.add_argument("--method", choices=METHODS, help=f"default: {DenoiseSettings.method}")
    parser.add_argument("--preset", choices=PRESETS, help=f"default: {DenoiseSettings.preset}; `paper` is as published")
    defaults = ", ".join(f"{value:g} in `{preset}`" for preset, value in EPSILONS.items())
    epsilon = f"MPE's tolerance, in standard deviations of the noise; default: {defaults}"
    parser.add_argument("--epsilon", type=float, metavar="E", help=epsilon)
    tau = f"frames on each side over which the mpe-2 methods of --preset paper sum their risk; default: {TAU}"
    parser.add_argument("--tau", type=whole, metavar="N", help=tau)
    noise = "the noise alone, or a saved noise model, for the GMM methods and bnmf; default: each input's pauses"
    parser.add_argument("--noise", type=Reads, metavar="AUDIO", help=noise)
    parser.add_argument(
        "--save-noise", type=Writes, metavar="FILE", help="keep the fitted GMMs, to pass as --noise next time"
    )
    parser.add_argument("--speech", type=Reads, metavar="PATH", help="clean speech for bnmf: a file or a folder")
    add_jobs(parser)


def run(args: argparse.Namespace) -> int:
    from edlasr.audio.reading import read_audio
    from edlasr.corpus.finding import named_recordings
    from edlasr.enhance.denoiser import OPENING_SECONDS, Denoiser
    from edlasr.enhance.noise_model import NoiseModel
    from edlasr.enhance.recordings import denoise_files, plan_outputs

    settings = settings_from(args, DenoiseSettings)
    clean = named_recordings(filter(None, [args.speech]))
    pairs = plan_outputs(args.input, args.output)
    check_outputs(
        [*(target for _, target in pairs), *filter(None, [args.save_noise])],
        [*(source for source, _ in pairs), *clean, *filter(None, [args.noise])],
    )
    speech = [read_audio(path, OPENING_SECONDS) for path in clean[:: len(clean) // MAX_SPEECH_FILES + 1]]
    noise = None
    if args.noise:
        noise = (
            NoiseModel.load(args.noise) if zipfile.is_zipfile(args.noise) else read_audio(args.noise, OPENING_SECONDS)
        )
    denoiser = Denoiser(settings, noise, speech)
    if args.save_noise:
        if not settings.mixture:
            raise UserError("--save-noise goes with the methods mpe-1-gmm and mpe-2-gmm")
        samples, rate = read_audio(pairs[0][0], OPENING_SECONDS)
        model = denoiser.noise_model(rate) if args.noise else NoiseModel.fit(samples, rate, pauses_only=True)
        model.save(args.save_noise)
        denoiser = replace(denoiser, noise=model)
    problems = 0
    for problem in denoise_files(denoiser, pairs, workers_for_files(args, (source for source, _ in pairs))):
        problems += 1
        report(problem)
    return 1 if problems else 0
