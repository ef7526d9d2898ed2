"""A port that is read by a thread of its own, and the segments that arrive on it."""

import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Self

from vibzip.host.serial_pipe import SerialPipe
from vibzip.model.errors import DeviceError
from vibzip.model.format1.wire import Assembler
from vibzip.model.stream.commands import Acknowledgement
from vibzip.model.stream.link import Link, Pipe, is_acknowledgement
from vibzip.model.stream.packets import LAST, SEALING_BYTES, SIZES
from vibzip.model.stream.segments import Segment

QUIET_SECONDS = 0.5
LISTEN_SECONDS = 1.5
"""Longer than from one report to the next."""
_CONVINCING_PACKETS = 2
"""One in 65,536 pieces of noise passes for a packet."""
_BACKLOG_BYTES = 1 << 25
"""Over five minutes at 1 Mbaud. What a disk that stalls for longer costs is listed as a gap."""
_PAUSE_SECONDS = 0.002
"""Lets bytes gather. It is a tenth of the time in which the smallest buffers fill."""


class Stopped(Exception):
    """The user has asked for the end, and all that had arrived by then has been read."""


class Buffered:
    """A pipe that is emptied however long its reader takes, since a port's buffer holds 20 ms."""

    def __init__(self, pipe: Pipe, stop: threading.Event) -> None:
        self._pipe, self._stop, self._closing = pipe, stop, False
        self._queue: SimpleQueue[tuple[bytes, float] | Exception] = SimpleQueue()
        self._queued = self.bytes = 0
        self.arrival = 0.0
        """When the bytes that were last read came in, in seconds since 1970."""
        self._thread = threading.Thread(target=self._drain, daemon=True)
        self._thread.start()

    def _drain(self) -> None:
        try:
            while not (self._closing or self._stop.is_set()):
                if (data := self._pipe.read()) and self._queued - self.bytes < _BACKLOG_BYTES:
                    self._queued += len(data)
                    self._queue.put((data, time.time()))
                if len(data) < SIZES[-1]:
                    time.sleep(_PAUSE_SECONDS)
            raise Stopped
        except Exception as error:
            self._queue.put(error)

    def write(self, data: bytes) -> None:
        self._pipe.write(data)

    def read(self) -> bytes:
        try:
            item = self._queue.get(timeout=QUIET_SECONDS)
        except Empty:
            return b""
        if isinstance(item, Exception):
            raise item
        data, self.arrival = item
        self.bytes += len(data)
        return data

    def close(self) -> None:
        self._closing = True
        self._thread.join()
        with suppress(OSError, DeviceError):  # a port that was unplugged may not even close
            self._pipe.close()


class Connection:
    """It holds the port's lock until it is closed."""

    def __init__(self, port: str, baud: int, stop: threading.Event | None = None) -> None:
        self.pipe = Buffered(SerialPipe(port, baud), stop or threading.Event())
        self.link, self._assembler = Link(self.pipe), Assembler()
        self.packets = self.stream_bytes = 0
        """Sound ones, and their bytes on the wire."""
        self.payload_size: int | None = None
        """As seen in a full packet."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.pipe.close()

    def probe(self, attempts: int = 2) -> tuple[bool, Acknowledgement | None]:
        """Whether the node streams, and what it says that it is, if it answers."""
        packets, heard = self.packets, self.pipe.bytes
        identity = self.link.identify(attempts)
        # Listening comes second, so that a node that has only just come up is not taken for idle.
        streams = self.pipe.bytes > heard and bool(self.listen(LISTEN_SECONDS))
        return streams or self.packets - packets >= _CONVINCING_PACKETS, identity

    def listen(self, seconds: float = QUIET_SECONDS) -> Segment | None:
        """The next sound segment or record, unless that takes much longer than this."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            if (body := self.link.receive()) is None or is_acknowledgement(body):
                continue
            self.packets += 1
            self.stream_bytes += len(body) + SEALING_BYTES
            if not body[0] & LAST and len(body) + SEALING_BYTES in SIZES:
                self.payload_size = len(body) - 1
            if segment := self._assembler.feed(body):
                return segment
        return None
