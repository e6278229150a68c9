"""Finding a pretrained encoder: in a folder, or on the Hugging Face Hub."""

import hashlib
import logging
from pathlib import Path

from edlasr.acoustic.encoder import Encoder
from edlasr.errors import EncoderError

DEFAULT_ENCODER = "openai/whisper-tiny"
WEIGHTS = "model.safetensors"
SHA256 = {DEFAULT_ENCODER: "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395"}
SIZES = ("tiny", "base", "small", "medium")


def load_encoder(name: str | None) -> Encoder:
    """`name` is a folder that holds the weights, one of the SIZES, or a repository on the Hub."""
    from safetensors import SafetensorError, safe_open

    name = name or DEFAULT_ENCODER
    is_folder = Path(name).is_dir()
    path = Path(name, WEIGHTS) if is_folder else _fetch(f"openai/whisper-{name}" if name in SIZES else name)
    try:
        with safe_open(path, "numpy") as file:
            names = [key for key in file.keys() if key.removeprefix("model.").startswith("encoder.")]  # noqa: SIM118
            return Encoder.from_arrays({key.removeprefix("model."): file.get_tensor(key) for key in names})
    except FileNotFoundError:
        raise EncoderError(f"{name}: has no {WEIGHTS}") from None
    except (SafetensorError, KeyError, ValueError, TypeError) as error:
        raise EncoderError(f"{path}: not the weights of a Whisper model with 80 mel bands ({error})") from error


def _fetch(repository: str) -> Path:
    """The Hub is asked only for what is not in its cache."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it logs each retry of the failure reported here
    try:
        cached = try_to_load_from_cache(repository, WEIGHTS)
        path = Path(cached if isinstance(cached, str) else hf_hub_download(repository, WEIGHTS))
    except Exception as error:  # its errors, and those of its HTTP client, share no other base class
        raise EncoderError(
            f"{repository}: is no folder, and cannot be downloaded ({type(error).__name__}). Without a network, copy "
            f"{WEIGHTS} from https://huggingface.co/{repository} into a folder, and pass that as --encoder"
        ) from error
    if repository in SHA256:
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != SHA256[repository]:
                raise EncoderError(
                    f"{path}: is not the published {repository}, by its SHA-256; delete it, and try again"
                )
    return path
