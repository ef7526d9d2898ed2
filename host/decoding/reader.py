"""Opens a .vibz file or a capture of the wire, and decodes any part of it."""

import math
import mmap
import warnings
from collections.abc import Iterator
from typing import Self

import numpy as np

from vibzip.host import model_file
from vibzip.host.container import container
from vibzip.host.container.capture import store_capture
from vibzip.host.container.container import MODEL_MAGIC, RECORDING_MAGIC, Entry
from vibzip.host.container.index import Index
from vibzip.host.container.info import Info, SegmentInfo, intact
from vibzip.host.container.tally import segment_info
from vibzip.host.decoding.assembly import Assembly
from vibzip.host.decoding.monitor import Monitor
from vibzip.host.output import PathLike
from vibzip.host.recording import Recording
from vibzip.model.codecs import serialised
from vibzip.model.codecs.base import Model
from vibzip.model.codecs.interface import Decoded, Stored
from vibzip.model.errors import InputError, VibzipWarning
from vibzip.model.format1.upgrade import upgraded
from vibzip.model.metrics import Distortion
from vibzip.model.tuned.stand_in import for_gateware

MOST_MISSING = 1 << 25
"""Samples of NaN, over all channels, that a call will make on the word of a length or a position
alone: 256 MiB of them."""
_MISSING_PER_PRESENT = 64


class Reader:
    """A compressed recording. A capture needs its `model`, if it had one, to be decoded.

    Without `statistics` it opens sooner, and its `info` lacks the levels and the errors.
    """

    def __init__(
        self, path: PathLike, model: Model | PathLike | None = None, *, statistics: bool = True
    ) -> None:
        self._path = path
        self.monitor = Monitor(range(0))
        """For `cs`: the decoder's own `estimates` and `prd` of what it decoded last."""
        given = None if model is None else model_file.load_model(model)
        self._data, damage = _map_recording(path)
        self.index = Index(self._data, path, damage, statistics)
        self.model = _model_of(self.index, given, path)
        """None if it is neither in the file, nor given, nor built in."""

    @property
    def info(self) -> Info:
        """Of a long file, it gains the gaps that `check` and decoding find."""
        return self.index.info

    @property
    def distortions(self) -> list[Distortion]:
        """Of each channel, as far as its segments carry statistics."""
        return self.index.distortions

    def check(self) -> None:
        """Read all of a long file for damage, as a short one is when it is opened."""
        self.index.check()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._data.close()

    def segments(self) -> list[SegmentInfo]:
        """What each segment says of itself, by position and then by channel."""
        codec = self.index.codec
        if not codec.has_statistics:
            raise InputError(f"the segments of {codec.geometry} carry no statistics to list")
        self.check()
        every = self.index.segments(range(self.info.samples))
        listed = (segment_info(each, codec.summary(each), self.index.unit) for each in every)
        return [each for each in listed if each]

    def span(self, start: float | None = None, end: float | None = None) -> range:
        """The samples from `start` up to `end`, both in seconds."""
        duration = self.info.samples / self.info.rate
        start, end = start or 0, duration if end is None else min(end, duration)
        if 0 <= start < end < math.inf:
            # Rounded first, so that 0.1 s at 30 Hz is sample 3 and not 3.0000000000000004.
            span = range(*(math.ceil(round(time * self.info.rate, 3)) for time in (start, end)))
            if span := span[: max(self.info.samples - span.start, 0)]:
                return span
        raise InputError(f"--start and --end leave no samples of the {duration:g} s recorded")

    def missing(self, span: range) -> int:
        """How many samples of `span` lie in gaps, over all channels."""
        overlaps = (min(gap.stop, span.stop) - max(gap.start, span.start) for gap in self.info.gaps)
        beyond = len(range(max(span.start, self.info.samples), span.stop)) * self.info.channels
        return beyond + sum(max(overlap, 0) for overlap in overlaps)

    def chunks(self, span: range) -> Iterator[np.ndarray]:
        """`span`, in successive arrays of the shape (samples, channels). Gaps are NaN."""
        return self._chunks(span, self._ready_for(span))

    def _ready_for(self, span: range) -> Model:
        """The model. Refuses a span that cannot be decoded, and warns of one that is not whole."""
        self.index.check(span)
        info, missing = self.info, self.missing(span)
        if self.model is None:
            lack = f"{self._path} holds no sound model: give --model, the one named {info.model}"
            raise InputError(lack)
        fault = f"{self._path} is {info.damage or 'incomplete'}"
        if not (present := len(span) * info.channels - missing):
            raise InputError(f"{fault}, and none of these samples is left in it")
        # Silence takes next to no bytes, so it vouches for no more samples than it has bits.
        if missing > MOST_MISSING + _MISSING_PER_PRESENT * min(present, 8 * info.payload_bytes):
            raise InputError(f"{fault} and lacks {missing} samples; use --start and --end")
        if missing:
            loss = f"{missing} samples are missing and decode as NaN; vibzip info lists the gaps"
            warnings.warn(f"{fault}: {loss}", VibzipWarning, stacklevel=4)
        elif info.damage:
            warnings.warn(
                f"{fault}, but none of these samples is lost", VibzipWarning, stacklevel=4
            )
        return self.model

    def _assembly(self, span: range, model: Model) -> Assembly:
        def note(segment: Stored, decoded: Decoded) -> None:
            if decoded.verdict:
                monitor.add(segment, decoded.verdict, model.geometry.block)

        self.monitor = monitor = Monitor(span)
        return Assembly(self.index.codec, model, self.index.unit, note)

    def _chunks(self, span: range, model: Model) -> Iterator[np.ndarray]:
        segments, assembly = self.index.segments(span), self._assembly(span, model)
        for table in assembly.chunks(segments, span, self.info.channels):
            yield table.T
        self.monitor.warn(model, self.info.rate)

    def runs(self) -> list[range]:
        """The stretches in which no channel has a gap."""
        self.check()
        return intact(self.info.gaps, self.info.samples)

    def read(self, start: float | None = None, end: float | None = None) -> Recording:
        """Decode from `start` up to `end`, in seconds. By default, all of it."""
        return self.read_span(self.span(start, end))

    def read_span(self, span: range) -> Recording:
        model, info = self._ready_for(span), self.info
        table = np.empty((info.channels, len(span)))
        self._assembly(span, model).fill(self.index.segments(span), span, table)
        for channel, start, stop in info.gaps:
            table[channel - 1, max(start - span.start, 0) : max(stop - span.start, 0)] = np.nan
        self.monitor.warn(model, info.rate)
        return Recording(table.T, info.rate, info.names, info.units)


def _model_of(index: Index, given: Model | None, path: PathLike) -> Model | None:
    name, model = index.description.model, None
    if given:
        # A model serves an encoder of the other format too, in that format's form.
        forms = given, upgraded(given), for_gateware(given)
        names = [serialised.fingerprint_of(form) * form.is_trained for form in forms]
        if name not in (*names, serialised.fingerprint_of(given)):
            raise InputError(
                f"the wrong model: {path} was made with {name.hex() or 'none'}, "
                f"and this one is {serialised.fingerprint_of(given).hex()}"
            )
        model = forms[names.index(name)] if name in names else given
    elif index.model:
        model = serialised.from_bytes(index.model)
    model = model or index.codec.built_in(name)
    if model and model.geometry != index.description.geometry:
        raise InputError(f"the model in {path} is not of the stream's codec and size")
    return model


def _map_recording(path: PathLike) -> tuple[mmap.mmap, str | None]:
    """The bytes of a .vibz file, whatever kind `path` is, and any damage seen on the way."""
    data = container.map_file(path)
    if container.has_signature(data, MODEL_MAGIC, path):
        raise InputError(f"{path} is a model, not a compressed recording")
    if container.has_signature(data, RECORDING_MAGIC, path):
        return data, None
    first = next(container.entries(data[: container.LARGEST_ENTRY]), None)
    if first and first.kind in (Entry.MODEL, Entry.PACKED_MODEL, Entry.DESCRIPTION):
        return data, "damaged"  # in its signature
    with data:
        return store_capture(data, path)


def open(path: PathLike, *, model: Model | PathLike | None = None) -> Reader:
    """Open a .vibz file or a capture, to see its `info` and `read` parts of it."""
    return Reader(path, model)


def decode(
    path: PathLike,
    *,
    model: Model | PathLike | None = None,
    start: float | None = None,
    end: float | None = None,
) -> Recording:
    """Decode a .vibz file or a capture, in the original's units. Gaps are NaN, with a warning."""
    with Reader(path, model, statistics=False) as reader:
        return reader.read(start, end)
