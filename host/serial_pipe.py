"""A serial port, or anything that pyserial has a URL for, as a byte pipe."""

from collections.abc import Iterator
from contextlib import contextmanager

import serial

from vibzip.model.errors import DeviceError

_QUIET_SECONDS = 0.4
_WRITE_BITS = 40_960
"""Twice a window of commands."""


class SerialPipe:
    def __init__(self, port: str, baud: int) -> None:
        self._name = port
        with self._reporting("cannot open", "--device takes model, sim or a serial port"):
            self._port = serial.serial_for_url(
                port,
                baudrate=baud,
                # The node answers a command only once all of it has arrived.
                timeout=_QUIET_SECONDS + _WRITE_BITS / 8 / baud,
                write_timeout=2 + _WRITE_BITS / baud,
                exclusive=True,
            )

    @contextmanager
    def _reporting(self, what: str = "lost", cure: str = "check the cable") -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            raise DeviceError(f"{what} {self._name} ({error}); {cure}") from None

    def write(self, data: bytes) -> None:
        with self._reporting():
            self._port.write(data)

    def read(self) -> bytes:
        with self._reporting():
            return bytes(self._port.read(max(1, self._port.in_waiting)))

    def close(self) -> None:
        self._port.close()
