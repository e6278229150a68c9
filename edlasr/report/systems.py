"""The systems that a recognition recipe can compare. Each is a model, and what it learns of the environment."""

from dataclasses import dataclass

BASELINE = "baseline"


@dataclass(frozen=True)
class System:
    """`environment` is None, the maximum-likelihood "start", or "learnt" by MCE. `control` is what EDL improves on.

    `summary` is for a reader of the report who knows none of the other systems' code.
    """

    name: str
    model: str
    summary: str
    environment: str | None = None
    control: str = BASELINE


DENOISED = "mpe"  # the model behind the denoiser, whichever that is

# A system's place here fixes its colour in the plots, so new ones go at the end.
SYSTEMS = (
    System(BASELINE, "paper", "A plain hidden Markov model for each word, which does nothing about noise."),
    System("cmn", "cmn", "The baseline, with each utterance's mean spectrum removed (cepstral mean normalisation)."),
    System(
        "vts",
        "paper",
        "The baseline, on features cleaned by vector Taylor series (VTS) compensation. The noise and channel are "
        "fitted to the adaptation set by maximum likelihood (ML).",
        "start",
    ),
    System(
        "edl",
        "paper",
        "The same compensation, with the ML estimate then tuned to make fewer errors on the adaptation set, by "
        "minimum classification error (MCE) training.",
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
)
