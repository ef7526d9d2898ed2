"""The host's half of the protocol, over a byte pipe. A board and a simulator look alike here."""

import random
import time
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Protocol

from vibzip.model.codecs.base import Model
from vibzip.model.codecs.raw import RAW
from vibzip.model.errors import DeviceError, InputError
from vibzip.model.format1.description import VERSION
from vibzip.model.stream import commands
from vibzip.model.stream.commands import SEQUENCES, Acknowledgement, Command, Opcode
from vibzip.model.stream.geometry import Geometry
from vibzip.model.stream.packets import DELIMITER, KIND_MASK, SIZES, Kind, Splitter, seal

ATTEMPTS = 5
_LONGEST_NOISE_SECONDS = 1.0
_ANSWER_SECONDS = 1.5
"""A node that streams by itself is never silent, so there only the clock shows a lost command."""
_NO_ANSWER = "no vibzip node answers; check the port, --baud, and that the bitstream is loaded"


class Pipe(Protocol):
    def write(self, data: bytes) -> None: ...

    def read(self) -> bytes:
        """Some bytes as soon as there are any, or none if the node has clearly gone quiet."""

    def close(self) -> None: ...


class Link:
    """Sends commands within the node's window, and sends them again if they go unanswered."""

    def __init__(self, pipe: Pipe, first_sequence: int | None = None) -> None:
        # By chance, so that a reply left over from an earlier host is not taken for ours.
        self._first = random.randrange(SEQUENCES) if first_sequence is None else first_sequence
        self._pipe, self.splitter = pipe, Splitter()
        self._received: deque[bytes] = deque()
        self._window = 0

    def start(self, model: Model, channels: int, payload_size: int) -> None:
        """Make the node drop whatever it was doing, and check that it can do this."""
        identity = self.greet(commands.start(channels, payload_size, raw=model.geometry == RAW))
        require_able(identity, model.geometry, channels)

    def receive(self) -> bytes | None:
        """The next sound packet, or None if there is only silence or noise."""
        deadline, heard = time.monotonic() + _LONGEST_NOISE_SECONDS, 0
        while not self._received and (data := self._pipe.read()):
            self._received += self.splitter.feed(data)
            heard += len(data)
            # A slow link may need longer than the deadline for one packet, but not more bytes.
            if heard > SIZES[-1] and time.monotonic() > deadline:
                break
        return self._received.popleft() if self._received else None

    def _ask(self, command: Command, attempts: int) -> Acknowledgement | None:
        self._first = (self._first + 1) % SEQUENCES
        for _ in range(attempts):
            # The delimiter ends whatever fragment the node may be holding.
            self._pipe.write(DELIMITER + seal(command.body(self._first)))
            deadline = time.monotonic() + _ANSWER_SECONDS
            while (body := self.receive()) is not None:
                reply = Acknowledgement.from_body(body)
                ours = reply.started and reply.sequence == self._first
                if is_acknowledgement(body) and (ours or command.opcode != Opcode.START):
                    return reply
                if time.monotonic() > deadline:
                    break
        return None

    def identify(self, attempts: int = 2) -> Acknowledgement | None:
        """What the node is, if it answers. The command is empty, so its stream goes on."""
        return self._ask(Command(Opcode.SAMPLES, b""), attempts)

    def greet(self, start: Command) -> Acknowledgement:
        if not (identity := self._ask(start, ATTEMPTS)):
            raise DeviceError(_NO_ANSWER)
        self._window = 1 << identity.window_bits
        return identity

    def converse(self, queue: Iterable[Command]) -> Iterator[bytes]:
        """After `start`: send the commands, and yield the bodies of the stream's packets.

        The caller knows the stream's last packet, and must ask for no more.
        """
        return self._exchange(queue, streaming=False)

    def instruct(self, queue: Iterable[Command]) -> None:
        """After `greet`: return once all are obeyed. What the node streams until then is lost."""
        for _ in self._exchange(queue, streaming=True):
            pass

    def _exchange(self, queue: Iterable[Command], *, streaming: bool) -> Iterator[bytes]:
        numbered = enumerate(queue, start=self._first + 1)
        packets = (seal(command.body(number % SEQUENCES)) for number, command in numbered)
        upcoming = next(packets, None)
        unanswered: deque[bytes] = deque()
        answered, silences, since = self._first, 0, time.monotonic()
        while silences < ATTEMPTS:
            batch = b""
            while upcoming and _fits(upcoming, unanswered, self._window):
                unanswered.append(upcoming)
                batch, upcoming = batch + upcoming, next(packets, None)
            if batch:
                self._pipe.write(batch)
            if streaming and not (unanswered or upcoming):
                return
            overdue = streaming and time.monotonic() > since + _ANSWER_SECONDS
            if overdue or (body := self.receive()) is None:
                self._pipe.write(DELIMITER + b"".join(unanswered))
                silences, since = silences + 1, time.monotonic()
            elif not is_acknowledgement(body):
                yield body
            else:
                news = (Acknowledgement.from_body(body).sequence - answered) % SEQUENCES
                if 0 < news <= len(unanswered):
                    answered, silences, since = answered + news, 0, time.monotonic()
                    for _ in range(news):
                        unanswered.popleft()
        raise DeviceError("the node stopped answering; check its cable and power, and try again")


def require_able(identity: Acknowledgement, geometry: Geometry, channels: int) -> None:
    if identity.version != VERSION:
        raise DeviceError("the node is of another version of vibzip; run vibzip build again")
    if not _holds(identity.geometry, geometry):
        raise DeviceError(
            f"the node was built for another codec or size than {geometry}; "
            "run vibzip build with this --model"
        )
    if identity.channels < channels:
        raise DeviceError(
            f"the node holds {identity.channels} channels, not {channels}; "
            "choose some with --channel, or build it with more --channels"
        )


def is_acknowledgement(body: bytes) -> bool:
    return body[0] & KIND_MASK == Kind.ACKNOWLEDGEMENT


def _holds(built: bytes, wanted: Geometry) -> bool:
    try:
        return Geometry.from_bytes(built).holds(wanted)
    except InputError:
        return False


def _fits(packet: bytes, unanswered: deque[bytes], window: int) -> bool:
    """Within half the sequence numbers, an old acknowledgement cannot pass for a new one."""
    return len(unanswered) < SEQUENCES // 2 and sum(map(len, unanswered)) + len(packet) <= window
