"""What `encode` asks of every codec, and the encoder of `raw`."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from vibzip.host.container.info import Info
from vibzip.host.encoding.options import Options
from vibzip.host.encoding.scan import Channel
from vibzip.model.codecs import raw
from vibzip.model.codecs.base import Model
from vibzip.model.codecs.interface import Quality
from vibzip.model.codecs.lapped.config import SAFE_BLOCK
from vibzip.model.errors import InputError, VibzipWarning
from vibzip.model.metrics import Distortion
from vibzip.model.stream.binary_scaling import Counts, to_binary_counts
from vibzip.model.stream.description import Description
from vibzip.model.stream.segments import LONGEST_SEGMENT, Segment


class Task(NamedTuple):
    """One segment of one channel, which is to be coded."""

    channel: int
    span: range
    run: range
    """The samples about it that have no gap."""


class Checked(NamedTuple):
    """The diagnostic checks that `encode` made on the bytes that it wrote."""

    passed: bool
    checks: int
    """Over all channels."""
    samples: int
    """Those that the checks covered, over all channels."""
    failed: tuple[str, ...] = ()


class Conclusion(NamedTuple):
    quality: str | None = None
    """In words, for the codecs that control it."""
    checked: Checked | None = None
    blocks: tuple[int, ...] = ()
    """The block of each channel, for the codecs that choose it."""


class Encoder(ABC):
    """Codes one recording."""

    def __init__(self, model: Model, description: Description, options: Options) -> None:
        self.model, self.description, self.options = model, description, options
        self.channels: Sequence[Channel] = ()

    def prepare(self, channels: Sequence[Channel]) -> None:
        """Take the recording, and make any choices that depend on all of it."""
        self.channels = channels

    def segment_length(self, channel: int) -> int:
        return self.asked_length()

    def asked_length(self) -> int:
        """The samples in `--segment`. Without it, a file's segments are as long as they can be."""
        rate, seconds = self.description.rate, self.options.segment
        usual = max(rate, SAFE_BLOCK) if self.options.board else LONGEST_SEGMENT
        return max(int(round(min(seconds * rate if seconds else usual, LONGEST_SEGMENT), 3)), 1)

    def tasks(self, channel: int) -> Iterator[Task]:
        return tasks_of(channel, self.channels[channel].runs, self.segment_length(channel))

    @abstractmethod
    def code(self, task: Task) -> bytes:
        """The segment's content on the wire. Any thread may call it."""

    def examine(self, segment: Segment) -> Any:
        """Measure a coded segment, if it cannot speak for itself. Any thread may call it."""
        return None

    def note(self, segment: Segment, finding: Any) -> None:  # noqa: B027
        """Take in what `examine` found, in the stream's order."""

    def distortions(self) -> list[Distortion]:
        """Each channel's, if they were measured."""
        return []

    def conclude(self, info: Info) -> Conclusion:
        """Warn where the file is worse than its user would assume."""
        return Conclusion()


def tasks_of(channel: int, runs: Sequence[range], length: int) -> Iterator[Task]:
    for run in runs:
        yield from (Task(channel, run[n : n + length], run) for n in range(0, len(run), length))


def warn(fault: str) -> None:
    warnings.warn(fault, VibzipWarning, stacklevel=5)


def exact_counts(values: np.ndarray, name: str, widest: int = 3) -> Counts:
    """For `raw`, whose user takes it for lossless."""
    counts = to_binary_counts(values, widest)
    if counts.scaling.rounded:
        raise InputError(
            f"raw is exact, and the values of channel {name} are not whole counts of {8 * widest} "
            "bits; give the converter's own counts, or use --codec mdct with --snr 60 or more"
        )
    return counts


class RawEncoder(Encoder):
    def __init__(self, model: Model, description: Description, options: Options) -> None:
        super().__init__(model, description, options)
        options.refuse("raw is lossless", "prd", "snr", "bitrate", "block")

    def code(self, task: Task) -> bytes:
        values = self.channels[task.channel].samples[task.span.start : task.span.stop]
        counts, scaling, width = exact_counts(values, self.description.names[task.channel])
        return scaling.to_bytes() + raw.encode(counts, width, Quality.RAW)
