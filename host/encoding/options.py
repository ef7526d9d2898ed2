"""What the user asks of `encode`, checked once."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from vibzip.constraints import boards
from vibzip.model.codecs.lapped.config import SNRS, check_prd
from vibzip.model.errors import InputError
from vibzip.model.stream import framing, packets


@dataclass(frozen=True)
class Options:
    prd: float | None = None
    snr: float | None = None
    bitrate: float | None = None
    block: int | None = None
    segment: float | None = None
    """In seconds."""
    board: str | None = None
    packet: int = packets.DEFAULT_SIZE

    def __post_init__(self) -> None:
        check_prd(self.prd)
        if self.snr is not None and not (_is_positive(self.snr) and SNRS[0] <= self.snr <= SNRS[1]):
            raise InputError(f"--snr is in dB, from {SNRS[0]} to {SNRS[1]}, not {self.snr}")
        if self.prd and self.snr:
            raise InputError("--prd and --snr each set the quality; give one of them")
        for name, unit in ("bitrate", "bits a second"), ("segment", "seconds"):
            if (value := getattr(self, name)) is not None and not _is_positive(value):
                raise InputError(f"--{name} must be a number of {unit}, above zero")
        if self.board is not None:
            boards.board(self.board)
        if not isinstance(self.packet, Integral) or self.packet not in framing.SIZES:
            raise InputError(
                f"--packet must be from {framing.SIZES[0]} to {framing.SIZES[-1]} bytes"
            )

    def refuse(self, reason: str, *names: str) -> None:
        """Fail if any of these options is given."""
        for name in names:
            if getattr(self, name) is not None:
                raise InputError(f"{reason}; leave out --{name}")


def _is_positive(value: float) -> bool:
    return isinstance(value, Real) and 0 < value < math.inf
