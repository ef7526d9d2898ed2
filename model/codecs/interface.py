"""What every codec does with its segments. Code outside a codec uses nothing else of it."""

import enum
from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np

from vibzip.model.codecs.base import Model
from vibzip.model.metrics import Distortion
from vibzip.model.stream.geometry import Geometry


class Quality(enum.IntEnum):
    """What the encoder was asked for. A segment's first byte states it; decoding ignores it."""

    DEFAULT = 0
    PRD = 1
    SNR = 2
    RAW = 3
    TRAINED = 4
    UNKNOWN = 5


class Scope(NamedTuple):
    """How far a codec is held to the diagnostic checks."""

    depth_db: float = 80
    """They apply to bands and lines down to this far under the strongest."""
    lowest_hertz: float = 0
    """Nothing below this is checked."""


FULL_SCOPE = Scope()


class Stored(NamedTuple):
    """One channel of one segment, as a file keeps it."""

    channel: int
    position: int
    length: int
    content: bytes

    @property
    def stop(self) -> int:
        return self.position + self.length


class Summary(NamedTuple):
    """What a segment says of itself, without being decoded."""

    distortion: Distortion | None = None
    """In the unit of its own scaling. None if it carries no statistics."""
    clipped: int = 0
    limited: bool = False
    saturated: int = 0
    """Blocks."""


class Edge(NamedTuple):
    """A segment's side of an overlap, which needs its neighbour's side in order to be unfolded."""

    folded: np.ndarray
    """Half of the overlap, less the offset, in the recording's units."""
    offset: float


class Decoded(NamedTuple):
    """What decoding a segment gives beside its samples."""

    head: Edge | None = None
    tail: Edge | None = None
    verdict: Any = None
    """The decoder's own estimate of its error, if it has one."""


class Codec(ABC):
    """All but `decode` work without the model."""

    has_statistics: ClassVar[bool] = True

    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry

    @property
    def scope(self) -> Scope:
        return FULL_SCOPE

    def built_in(self, fingerprint: bytes) -> Model | None:
        """The model that a description names, if it is one that comes with vibzip."""
        return None

    def store(self, content: bytes, length: int) -> bytes:
        """A segment's content in a file, from that on the wire."""
        return content

    def salvage(self, content: bytes) -> tuple[bytes, int]:
        """What can be kept of a segment whose end was lost, and its length, which may be 0."""
        return b"", 0

    def overlaps(self, segment: Stored) -> tuple[int, int]:
        """The samples at its start and at its end that cannot be decoded without the neighbour."""
        return 0, 0

    @abstractmethod
    def quality(self, segment: Stored) -> Quality: ...

    @abstractmethod
    def summary(self, segment: Stored) -> Summary: ...

    @abstractmethod
    def decode(self, segment: Stored, model: Model, unit: float, samples: np.ndarray) -> Decoded:
        """Fill the float64 `samples`, but for the overlaps. `unit` multiplies the scaling's own."""
