"""A user's own compensation: a function from log-mel frames to log-mel frames."""

import numpy as np

from edlasr.arrays import Array
from edlasr.errors import UserError, blame
from edlasr.features.frontend import BANDS
from edlasr.user_code import UserFunction

MAX_LOG_ENERGY = 80.0  # further from 0, a power leaves the range of float32


def transformed(spectrum: Array, function: UserFunction) -> Array:
    """The function gets the bands. Each frame's energy follows their sum, and the loudest frame is again at 0."""
    result = function(spectrum[:, :BANDS].copy())
    with blame(function):
        try:
            bands = np.asarray(result, np.float32)
        except (ValueError, TypeError) as error:
            raise UserError(f"must return an array of log-mel frames, not {type(result).__name__}") from error
        if bands.shape != (len(spectrum), BANDS):
            raise UserError(
                f"was given the shape {(len(spectrum), BANDS)}, and must return the same, not {bands.shape}"
            )
        if not (np.abs(bands) < MAX_LOG_ENERGY).all():
            raise UserError(f"returned a log energy that is NaN, or further than {MAX_LOG_ENERGY:g} from 0")
    before, after = (np.logaddexp.reduce(one, axis=1) for one in (spectrum[:, :BANDS], bands))
    energy = spectrum[:, BANDS] + (after - before)
    return np.column_stack([bands, energy]) - energy.max()
