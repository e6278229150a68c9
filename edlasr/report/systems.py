"""The systems that a recognition recipe can compare. Each is a model, and what it learns of the environment."""

from dataclasses import dataclass

BASELINE = "baseline"


@dataclass(frozen=True)
class System:
    """`environment` is None, Moreno's "vts", EDL's own "start", or "learnt" by MCE. `control` is what it should beat.

    `summary` is for a reader of the report who knows none of the other systems' code.
    """

    name: str
    model: str
    summary: str
    environment: str | None = None
    control: str = BASELINE


DENOISED = "mpe"  # the model behind the denoiser, whichever that is
COVERED = "cover"  # the model with the denoiser's covering noise, and no denoiser

# A system's place here fixes its colour in the plots, so new ones go at the end.
SYSTEMS = (
    System(BASELINE, "paper", "A plain hidden Markov model for each word, which does nothing about noise."),
    System("cmn", "cmn", "The baseline, with each utterance's mean spectrum removed (cepstral mean normalisation)."),
    System(
        "vts",
        "paper",
        "The baseline, on features cleaned by Moreno's vector Taylor series (VTS) estimate. Each utterance's noise, "
        "and the adaptation set's channel, are fitted by maximum likelihood (ML).",
        "vts",
    ),
    System(
        "edl",
        "paper",
        "The baseline, on features cleaned by a compensation that is tuned to make fewer errors on the adaptation "
        "set, by minimum classification error (MCE) training.",
        "learnt",
        "vts",
    ),
    System("mpe", DENOISED, "The baseline, trained and tested on audio that passed through the denoiser."),
    System("mpe+edl", DENOISED, "The denoiser, followed by compensation with EDL.", "learnt", "edl"),
    System(
        "model-vts",
        "best",
        "The toolkit's default recogniser: noise-adaptive, discriminatively trained word models, fitted to the noise "
        "and channel of each utterance by VTS. It needs no adaptation set.",
    ),
    System(
        "model-edl",
        "best",
        "The default recogniser, with an environment learnt from the adaptation set by EDL.",
        "learnt",
        "model-vts",
    ),
    System(
        "hybrid",
        "hybrid",
        "The default recogniser, with the scores of a small neural network added. It needs no adaptation set.",
        control="model-vts",
    ),
    System("edl-start", "paper", "EDL's compensation before MCE, as maximum likelihood leaves it.", "start"),
    System(
        COVERED,
        COVERED,
        "The baseline, with a faint, fixed noise added to all audio. The denoiser gets that noise too if it helps on "
        "the adaptation sets, so this shows what is not the denoiser's doing.",
    ),
    System("cover+edl", COVERED, "The covering noise, followed by compensation with EDL.", "learnt", "edl"),
    System(
        "pretrained",
        "pretrained",
        "The default recogniser, with the scores of a linear head on Whisper's frozen encoder added. It needs no "
        "adaptation set.",
        control="model-vts",
    ),
)
