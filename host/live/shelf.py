"""The files of a recording: one after another, each readable at any moment."""

import io
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from vibzip.host.container.writer import SensorWriter
from vibzip.host.output import PathLike
from vibzip.model.codecs.interface import Stored
from vibzip.model.errors import InputError, VibzipError
from vibzip.model.stream.segments import Segment

_SYNC_SECONDS = 5.0
"""What a power cut can cost. A kill costs nothing that was written."""


class Shelf:
    def __init__(self, path: PathLike) -> None:
        self._path = Path(path)
        if os.path.lexists(path):
            raise InputError(f"{path} exists, and a recording never replaces a file; name another")
        if not self._path.parent.is_dir():
            raise InputError(f"cannot write {path}: its folder does not exist")
        self.paths: list[Path] = []
        self.writer: SensorWriter | None = None
        self._file: io.FileIO | None = None
        # Entries gather here, so that each reaches the file in one write, and none half.
        self._pending, self._synced, self._begun = io.BytesIO(), 0.0, 0.0
        with self._reporting():
            tempfile.TemporaryFile(dir=self._path.parent).close()

    def begin(self, record: Segment, utc: float, model: bytes | None, origin: int) -> None:
        """The file appears with the first segment, so none is ever without samples."""
        self._pending, self._begun = io.BytesIO(), utc
        self.writer = SensorWriter(self._pending, record.content, model, origin)
        self.writer.add(record, utc)

    def add(self, segment: Segment, utc: float) -> Stored | None:
        assert self.writer
        stored = self.writer.add(segment, utc)
        if stored or self._file:
            self._write(sync=time.monotonic() > self._synced + _SYNC_SECONDS)
        return stored

    def end(self, wire_bytes: int) -> None:
        if self.writer and self._file:
            self.writer.finish(wire_bytes)
            self._write(sync=True)
        self._drop()

    def _write(self, *, sync: bool) -> None:
        data = memoryview(self._pending.getvalue())
        self._pending.seek(0)
        self._pending.truncate()
        with self._reporting():
            self._file = file = self._file or self._create()
            while data:
                data = data[file.write(data) :]
            if sync:
                os.fsync(file.fileno())
                self._synced = time.monotonic()

    def _create(self) -> io.FileIO:
        for path in self._names():
            with suppress(FileExistsError):
                file = io.FileIO(path, "x")
                self.paths.append(path)
                return file
        raise AssertionError

    def _names(self) -> Iterator[Path]:
        if not self.paths:
            yield self._path
        stem = f"{self._path.stem}-{datetime.fromtimestamp(self._begun, UTC):%Y%m%dT%H%M%SZ}"
        for number in count(1):
            yield self._path.with_name(stem + f"_{number:03}" * (number > 1) + self._path.suffix)

    def _drop(self) -> None:
        if self._file:
            with suppress(OSError):
                self._file.close()
        self.writer = self._file = None

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            path = self.paths[-1] if self._file else self._path
            self._drop()
            kept = "; all that was written before can be read" * bool(self.paths)
            raise VibzipError(f"cannot write {path}: {error.strerror or error}{kept}") from None
