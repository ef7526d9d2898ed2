"""What the gateware is given: a recording cut into segments, as counts with their scaling."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from vibzip.host.encoding.encoders import exact_counts
from vibzip.host.encoding.level_steps import first_step
from vibzip.host.recording import Recording, release
from vibzip.model.codecs.base import MatrixModel, Model
from vibzip.model.stream import node, segments
from vibzip.model.stream.binary_scaling import BinaryScaling, to_binary_counts
from vibzip.model.stream.description import DESCRIPTION_INTERVAL, Description
from vibzip.model.stream.scaling import Scaling, as_floats, to_counts
from vibzip.model.tuned.setup import Setup

_Scaler = Callable[[np.ndarray], tuple[np.ndarray, Scaling | BinaryScaling]]


class _SteadyGain:
    """A tuned node follows the level from segment to segment, and must start afresh at a new gain.

    So the gain keeps a bit in hand, and stays as it is until it must move by two.
    """

    def __init__(self) -> None:
        self._gain: int | None = None

    def __call__(self, highest: int) -> int:
        if self._gain is None or not highest - 2 <= self._gain <= highest:
            self._gain = highest - 1
        return self._gain


def feed(
    recording: Recording, description: Description, model: Model
) -> Iterator[node.Samples | bytes]:
    """The segments, and the descriptions between them."""
    for number, samples in enumerate(
        cut(recording.samples, description.rate, model, description.names)
    ):
        if number % DESCRIPTION_INTERVAL == 0:
            release(recording.samples)
            yield description.to_bytes()
        yield samples
    yield description.to_bytes(final=True)


def cut(
    samples: np.ndarray, rate: float, model: Model, names: Sequence[str]
) -> Iterator[node.Samples]:
    """From (samples, channels)."""
    hop = model.frame if isinstance(model, Setup) else model.geometry.block
    longest, scalers = segments.segment_length(rate, hop), [_scaler(model, name) for name in names]
    start, gains = 0, list[int]()
    while start < len(samples):
        stop = min(start + longest, len(samples))
        # A cap has room for the headers of whole segments only.
        if isinstance(model, Setup) and not model.cap:
            stop = first_step(samples, start, stop, longest)
        rows = samples[start:stop].T
        rows = rows if np.can_cast(rows.dtype, np.int16) else as_floats(rows)
        counts, scalings = zip(*(scale(rows[n]) for n, scale in enumerate(scalers)), strict=True)
        earlier, gains = gains, [scaling.gain for scaling in scalings]
        afresh = isinstance(model, Setup) and start > 0 and gains != earlier
        table = counts[0][:, None] if len(counts) == 1 else np.array(counts).T
        yield node.Samples(table, [each.to_bytes() for each in scalings], afresh)
        start = stop


def _scaler(model: Model, name: str) -> _Scaler:
    if isinstance(model, MatrixModel):
        return to_counts
    if isinstance(model, Setup):
        convert = partial(to_binary_counts, widest=2, settle=_SteadyGain())
    else:
        convert = partial(exact_counts, name=name, widest=2)

    def scale(values: np.ndarray) -> tuple[np.ndarray, BinaryScaling]:
        counts, scaling, _ = convert(values)
        return counts.astype(np.int16), scaling

    return scale
