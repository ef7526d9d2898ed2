"""Which links could carry a stream as it is recorded."""

from typing import NamedTuple

from vibzip.host.container.info import Info
from vibzip.model.dsp.fixed import WORD_BITS
from vibzip.model.stream import packets
from vibzip.model.stream.framing import OVERHEAD_BYTES

_LINKS = (
    ("BLE 2M", 1_363_000, 244),
    ("UART, 1 Mbaud", 800_000, packets.DEFAULT_SIZE),
    ("ESP-NOW", 214_000, 250),
    ("BLE, no length extension", 130_000, 20),
    ("Zigbee", 35_000, 84),
)
"""Useful bits a second at best, and the bytes of a payload."""


class Fit(NamedTuple):
    name: str
    capacity: int
    """In bits a second, as the next two are."""
    needed: float
    busiest: float
    packet: int
    """The --packet that suits it."""
    fits: bool
    """Even in the busiest second."""
    fits_uncompressed: bool


def bits_per_sample(info: Info) -> float | None:
    """At the UART pin. A file that has lost its end is judged by the size of what is left."""
    left = info.samples * info.channels - sum(gap.stop - gap.start for gap in info.gaps)
    return info.bits_per_sample or (8 * info.payload_bytes / left if left else None)


def fits(info: Info, burst: float) -> tuple[Fit, ...]:
    """`burst` is the busiest second's bit rate over the average."""
    if (bits := bits_per_sample(info)) is None:
        return ()
    samples, found = info.rate * info.channels, []
    for name, capacity, payload in _LINKS:
        packet = min(payload, packets.DEFAULT_SIZE)
        needed = bits * samples * _swell(packet)
        verdicts = needed * burst <= capacity, WORD_BITS * samples <= capacity
        found.append(Fit(name, capacity, needed, needed * burst, packet, *verdicts))
    return tuple(found)


def _swell(packet: int) -> float:
    """What smaller packets cost. A file does not record its own, which is taken for the default."""
    default = packets.DEFAULT_SIZE
    return packet / (packet - OVERHEAD_BYTES) * (default - OVERHEAD_BYTES) / default
