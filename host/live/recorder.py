"""Puts a sensor's segments into files, and decides where one file ends and the next begins."""

import math
import warnings
from collections.abc import Callable

from vibzip.host.codecs.versions import codec_of
from vibzip.host.container.boot import Boot
from vibzip.host.container.tally import segment_info
from vibzip.host.live.meter import Meter
from vibzip.host.live.shelf import Shelf
from vibzip.model.codecs import serialised
from vibzip.model.codecs.base import Model
from vibzip.model.errors import InputError, VibzipWarning
from vibzip.model.stream.description import Description
from vibzip.model.stream.packets import Kind
from vibzip.model.stream.segments import Segment


class Recorder:
    def __init__(
        self,
        shelf: Shelf,
        meter: Meter,
        model_of: Callable[[Description], Model | None],
        duration: float | None,
        rotate: float | None,
    ) -> None:
        self._shelf, self._meter, self._model_of = shelf, meter, model_of
        self._duration, self._rotate = duration or math.inf, rotate or math.inf
        self.boot: Boot | None = None
        self._stamp = math.nan
        """When the boot's latest record came."""
        self._reached: list[int] = []
        self._wire_bytes = 0
        self._lacking: set[bytes] = set()
        self.done = False

    @property
    def remaining(self) -> float:
        """Seconds of signal."""
        return round(self._duration - self._meter.summary.seconds, 4)

    def follow(self, boot: Boot, utc: float) -> None:
        """Take up a stream, from the record that `boot` was made of."""
        self.leave()
        self.boot, self._stamp = boot, utc
        self._meter.report(boot.report, None)

    def leave(self) -> None:
        """What comes next may not join what came before."""
        self.boot = None
        self._end_file()

    def _end_file(self) -> None:
        self._shelf.end(self._wire_bytes)
        self._wire_bytes = 0

    def add(self, heard: Segment, utc: float, wire_bytes: int) -> bool:
        """Whether it is of the boot that is being followed."""
        if not (boot := self.boot):
            return False
        before = boot.report
        if not (segment := boot.place(heard)):
            return False
        if segment.kind == Kind.RECORD:
            self._stamp = utc
            self._meter.report(boot.report, before)
            if self._shelf.writer:
                self._shelf.add(segment, utc)
        else:
            self._store(segment, boot, utc)
        self._wire_bytes += wire_bytes
        return True

    def _store(self, segment: Segment, boot: Boot, utc: float) -> None:
        shelf, channel, rate = self._shelf, segment.channel, boot.description.rate
        # Only between two positions, so that every axis is cut at the same sample.
        if shelf.writer and segment.position >= max(self._reached):
            if self.remaining <= 0:
                self.done = True
                return
            if segment.position - shelf.writer.origin >= self._rotate * (boot.report.rate or rate):
                self._end_file()
                self._begin(segment.position, boot)
        if not shelf.writer:
            self._begin(segment.position, boot)
            self._reached = [segment.position] * len(boot.description.names)
        if stored := shelf.add(segment, utc):
            summary = codec_of(boot.description).summary(stored)
            if info := segment_info(stored, summary, boot.report.g_per_count):
                self._meter.segment(info, boot, after_gap=segment.position > self._reached[channel])
            self._reached[channel] = segment.position + stored.length
            self.done = self.remaining <= 0 and len(set(self._reached)) == 1

    def _begin(self, origin: int, boot: Boot) -> None:
        description = boot.description
        if not codec_of(description).has_statistics:
            raise InputError(f"no sensor node runs {description.geometry}")
        if not (model := self._model_of(description)):
            lack = (
                f"the node runs the trained model {description.model.hex()}, which is not in the "
                "recording: decoding it needs that --model"
            )
            if description.model not in self._lacking:
                self._lacking.add(description.model)
                self._meter.event(lack)
                warnings.warn(lack, VibzipWarning, stacklevel=1)
        stored = serialised.to_bytes(model) if model else None
        self._shelf.begin(boot.record, self._stamp, stored, origin)
