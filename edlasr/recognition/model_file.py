"""The MODEL file, and the migration of its older formats."""

from collections.abc import Callable, Mapping
from typing import Any

from edlasr.archive import load_archive, save_archive
from edlasr.arrays import Array
from edlasr.files import PathLike
from edlasr.recognition.model import Model

FORMAT = 4


def save_model(
    path: PathLike,
    model: Model,
    more_meta: Mapping[str, Any] | None = None,
    more_arrays: Mapping[str, Array] | None = None,
) -> None:
    """The file has room for more than the model: an environment, and the labels that Python gave the words."""
    meta, arrays = model.contents()
    meta |= {"environment": None, "labels": None, **(more_meta or {})}
    save_archive(path, "model", FORMAT, meta, {**arrays, **(more_arrays or {})})


def load_model[T](path: PathLike, build: Callable[[Model, dict[str, Any], dict[str, Array]], T]) -> T:
    """`build` gets the model, and the file's contents for whatever else it wants of them."""

    def build_all(meta: dict[str, Any], arrays: dict[str, Array]) -> T:
        meta = _from_format_1(meta) if meta["version"] == 1 else meta
        return build(Model.from_contents(meta, arrays), meta, arrays)

    return load_archive(path, "model", FORMAT, build_all)


def _from_format_1(meta: dict[str, Any]) -> dict[str, Any]:
    """Format 1 did not store the options of VTS. It could name a GMM denoiser, but ran the Gaussian one."""
    vts = {
        "phase": 0.5,
        "max_warp": 0.25,
        "speech_passes": 2,
        "shortlist": 6,
        "shortlist_beam": 70.0,
        "finalists": 3,
        "finalist_beam": 25.0,
    }
    named = meta["settings"]["denoise"]
    denoise = {"mpe-1-gmm": "mpe-1-g", "mpe-2-gmm": "mpe-2-g"}.get(named, named)
    return meta | {"settings": meta["settings"] | {"vts": vts, "denoise": denoise}}
