"""A recording: samples, and what is needed to interpret them."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Recording:
    """Real samples of the shape (samples, channels), with a name and a unit for each channel.

    `rate` is in hertz, or None where the source does not state it. An unknown unit is "".
    Where names or units are left out, the API fills them in.
    """

    samples: np.ndarray
    rate: float | None = None
    names: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
