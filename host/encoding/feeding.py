"""What a node is given: a recording cut into segments, as counts with their scaling."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from vibzip.host.encoding.level_steps import first_step
from vibzip.host.recording import Recording, release
from vibzip.model.codecs.base import MatrixModel, Model
from vibzip.model.stream import node, segments
from vibzip.model.stream.binary_scaling import BinaryScaling, to_binary_counts
from vibzip.model.stream.description import DESCRIPTION_INTERVAL, Description
from vibzip.model.stream.scaling import Scaling, as_floats, to_counts
from vibzip.model.tuned.setup import Setup

_Scaler = Callable[[np.ndarray], tuple[np.ndarray, Scaling | BinaryScaling]]
RUN_VALUES, RUN_SEGMENTS = 1 << 19, 10
"""A tuned node starts afresh once it has had both so many values, over all channels, and so many
whole segments. What follows then owes nothing to what went before, and can go to another core."""


class Run(NamedTuple):
    """A part of a feed that a node would code just the same if it were the first."""

    position: int
    items: list[node.Samples | bytes]

    def sample(self) -> "Run":
        """A description and one segment."""
        return self._replace(items=self.items[:2])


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
    for number, samples in enumerate(cut(recording.samples, description.rate, model)):
        if number % DESCRIPTION_INTERVAL == 0:
            release(recording.samples)
            yield description.to_bytes()
        yield samples
    yield description.to_bytes(final=True)


def cut(samples: np.ndarray, rate: float, model: Model) -> Iterator[node.Samples]:
    """From (samples, channels)."""
    hop = model.frame if isinstance(model, Setup) else model.geometry.block
    longest, scalers = segments.segment_length(rate, hop), [_scaler(model) for _ in samples.T]
    start, gains, fresh = 0, list[int](), 0
    run = max(RUN_VALUES // len(scalers), RUN_SEGMENTS * longest)
    while start < len(samples):
        stop = min(start + longest, len(samples))
        # A cap has room for the headers of whole segments only.
        if isinstance(model, Setup) and not model.cap:
            stop = first_step(samples, start, stop, longest)
        rows = samples[start:stop].T
        rows = rows if np.can_cast(rows.dtype, np.int16) else as_floats(rows)
        counts, scalings = zip(*(scale(rows[n]) for n, scale in enumerate(scalers)), strict=True)
        earlier, gains = gains, [scaling.gain for scaling in scalings]
        afresh = (
            isinstance(model, Setup) and start > 0 and (gains != earlier or start >= fresh + run)
        )
        table = counts[0][:, None] if len(counts) == 1 else np.array(counts).T
        yield node.Samples(table, [each.to_bytes() for each in scalings], afresh)
        start, fresh = stop, start if afresh else fresh


def runs(items: Iterable[node.Samples | bytes], model: Model) -> Iterator[Run]:
    """A feed in parts that are worth handing to a thread."""
    run, position, values = Run(0, []), 0, 0
    for item in items:
        if isinstance(item, node.Samples):
            if values >= RUN_VALUES // 2 and (item.afresh or not isinstance(model, Setup)):
                yield run
                run, values = Run(position, []), 0
            position, values = position + len(item.counts), values + item.counts.size
        run.items.append(item)
    yield run


def _scaler(model: Model) -> _Scaler:
    if isinstance(model, Setup):
        return partial(to_binary_counts, settle=_SteadyGain())
    return to_counts if isinstance(model, MatrixModel) else to_binary_counts
