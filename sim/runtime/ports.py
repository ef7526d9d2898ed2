"""Where a virtual board meets the host's programs. Like a UART, it never waits for them."""

import os
import select
import socket
from contextlib import suppress

from vibzip.model.errors import InputError, ToolError

_CHUNK = 1 << 12
_BUFFERED = 1 << 16
"""What a stalled reader may fall behind before it loses bytes."""


class Pty:
    """A pseudo-terminal. What is sent while no one has it open is lost."""

    def __init__(self) -> None:
        if not hasattr(os, "openpty"):
            raise ToolError("this system has no pseudo-terminals; serve a socket")
        import tty  # only on systems that have them

        self._master, slave = os.openpty()
        tty.setraw(slave)
        self.name, self._unsent = os.ttyname(slave), b""
        os.close(slave)
        os.set_blocking(self._master, False)
        self._poll = select.poll()
        self._poll.register(self._master, select.POLLHUP)

    def exchange(self, data: bytes) -> bytes:
        """Send `data`, and give what has arrived."""
        self._unsent = b"" if self._poll.poll(0) else (self._unsent + data)[:_BUFFERED]
        with suppress(OSError):
            self._unsent = self._unsent[os.write(self._master, self._unsent) :]
        with suppress(OSError):
            return os.read(self._master, _CHUNK)
        return b""

    def close(self) -> None:
        os.close(self._master)


class Socket:
    """A loopback port for one client at a time. Any other is turned away."""

    def __init__(self, port: int) -> None:
        try:
            self._server = socket.create_server(("127.0.0.1", port))
        except (OSError, OverflowError) as error:
            raise InputError(f"cannot listen on port {port} ({error}); choose another") from None
        self._server.setblocking(False)
        self.name = f"socket://127.0.0.1:{self._server.getsockname()[1]}"
        self._client: socket.socket | None = None
        self._unsent = b""

    def exchange(self, data: bytes) -> bytes:
        """Send `data`, and give what has arrived."""
        received = self._talk(self._client, data) if self._client else b""
        with suppress(BlockingIOError, ConnectionError):
            caller, _ = self._server.accept()
            if self._client:
                caller.close()
            else:
                caller.setblocking(False)
                caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._client, self._unsent = caller, b""
        return received

    def _talk(self, client: socket.socket, data: bytes) -> bytes:
        self._unsent = (self._unsent + data)[:_BUFFERED]
        try:
            with suppress(BlockingIOError):
                self._unsent = self._unsent[client.send(self._unsent) :]
            if received := client.recv(_CHUNK):
                return received
        except BlockingIOError:
            return b""
        except OSError:
            pass
        client.close()
        self._client = None
        return b""

    def close(self) -> None:
        if self._client:
            self._client.close()
        self._server.close()
