"""Runs a compiled `Core` flat out, and holds every packet to the golden model."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from vibzip.model.codecs.base import Model
from vibzip.model.errors import DeviceError
from vibzip.model.stream import node, packets
from vibzip.sim.runtime.compiled import TUNED_PATIENCE, Simulation
from vibzip.sim.runtime.items import samples


def _by_channel(bodies: Iterable[bytes], offset: int = 0) -> dict[int, list[bytes]]:
    channels = defaultdict(list)
    for body in bodies:
        header = body[0] + offset
        channels[header & packets.CHANNEL_MASK].append(bytes([header]) + body[1:])
    return channels


def run_core(library: Path, model: Model, segments: np.ndarray, encoders: int = 1) -> int:
    """The cycles from the first sample in to the last byte out, for (segments, samples, channels).

    Each encoder has its samples as soon as it can take them, and no byte has to wait.
    """
    shares, expected = np.split(segments, encoders, axis=2), dict[int, list[bytes]]()
    for number, share in enumerate(shares):
        channels = share.shape[2]
        feed = [node.Samples(segment, [b""] * channels) for segment in share]
        bodies = node.run(model, feed, packets.payload_size(packets.DEFAULT_SIZE))
        expected |= _by_channel(bodies, number * channels)
    items = np.array([samples(*share) for share in shares])
    size = sum(len(body) + packets.SEALING_BYTES for each in expected.values() for body in each)
    core = Simulation(library, TUNED_PATIENCE)
    result = core.exchange(items, size, linger=TUNED_PATIENCE // 50)
    if _by_channel(packets.Splitter().feed(result.output)) != expected:
        raise DeviceError("the gateware's packets are not the golden model's")
    return result.cycles
