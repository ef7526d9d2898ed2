"""A virtual board: the compiled gateware and a simulated sensor, on a port that a host can open."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager

import numpy as np
from scipy.signal import resample

from vibzip.model import synthetic
from vibzip.model.codecs.base import Model
from vibzip.model.codecs.loading import station_for
from vibzip.model.errors import InputError
from vibzip.model.sensors import sensors
from vibzip.model.sensors.sensors import Sensor
from vibzip.model.stream import commands, packets
from vibzip.sim.runtime.board import SimulatedBoard, board_library
from vibzip.sim.runtime.ports import Pty, Socket
from vibzip.sim.sensors.sensors import Condition, SimulatedSensor, three_axes

_CYCLES_PER_SAMPLE = 675
"""Three quarters of what a UP5K has for the fastest sensor. Idle cycles also cost time here."""
_SLICE_SECONDS = 0.004
_WORST_CLOCK_ERROR = 0.25
_GEARBOX_SECONDS = 5


def simulated_clock(sensor: Sensor) -> float:
    return round(_CYCLES_PER_SAMPLE * sensor.rate, -4)


def _gearbox(rate: float) -> np.ndarray:
    """On three axes, with gravity on the last."""
    length = round(_GEARBOX_SECONDS * synthetic.RATE)
    axes = np.stack([synthetic.gearbox(length, seed) for seed in range(3)], axis=1)
    return np.asarray(resample(axes, round(_GEARBOX_SECONDS * rate)) * (1, 0.7, 0.5) + (0, 0, 1))


class _Line:
    """One direction of a poor link."""

    def __init__(self, drop: float, corrupt: float, delay: float, seed: list[int]) -> None:
        self._drop, self._corrupt, self._delay = drop, corrupt, delay
        self._random = np.random.default_rng(seed)
        self._under_way: deque[tuple[float, bytes]] = deque()

    def carry(self, data: bytes, now: float) -> bytes:
        """Take `data`, and give what arrives now."""
        if data:
            # Three numbers a byte, so that the damage does not depend on how the bytes are grouped.
            lost, hit, bit = self._random.random((len(data), 3)).T
            flips = ((hit < self._corrupt) << (8 * bit).astype(int)).astype(np.uint8)
            sent = (np.frombuffer(data, np.uint8) ^ flips)[lost >= self._drop]
            self._under_way.append((now + self._delay, sent.tobytes()))
        arrived = b""
        while self._under_way and self._under_way[0][0] <= now:
            arrived += self._under_way.popleft()[1]
        return arrived


class VirtualNode:
    """A board whose `sensor` feels `samples`: in g at its nominal rate, (n,) or (n, 3), looped.

    `clock_error` is the share by which the sensor's clock is fast. It then takes more samples of
    the same vibration. In both directions, each byte is lost with the probability `drop`, has a bit
    flipped with `corrupt`, and is `delay` seconds late. `model` is a tuned one or `Raw`.

    Its time passes only while it serves, as fast as the machine allows but no faster than ours.
    """

    def __init__(
        self,
        sensor: str = "iis3dwb",
        samples: np.ndarray | None = None,
        model: Model | None = None,
        clock_error: float = 0.0,
        baud: int = commands.BAUD,
        drop: float = 0.0,
        corrupt: float = 0.0,
        delay: float = 0.0,
        seed: int = 0,
        say: Callable[[str], None] = lambda _: None,
    ) -> None:
        if not (0 <= drop <= 1 and 0 <= corrupt <= 1):
            raise InputError("--drop and --corrupt are probabilities for each byte, from 0 to 1")
        if not (0 <= delay < math.inf and baud > 0 and seed >= 0):
            raise InputError("--delay and --seed cannot be negative, and --baud must be above zero")
        if not abs(clock_error) <= _WORST_CLOCK_ERROR:
            raise InputError(f"the clock's error is a share, within ±{_WORST_CLOCK_ERROR}")
        part = sensors.sensor(sensor)
        self.station = station = station_for(part, model)
        values = three_axes(_gearbox(part.rate) if samples is None else samples)
        if clock_error:
            values = resample(values, max(round(len(values) * (1 + clock_error)), 1))

        # One compiled node serves for every station that it holds, and is loaded as it boots.
        usual, clock_hz = station_for(part), simulated_clock(part)
        built = usual if usual.geometry.holds(station.geometry) else station
        self._must_load = list(commands.load(built)) != list(commands.load(station))
        library = board_library(built, clock_hz, say)
        self._sensor = SimulatedSensor(sensor, values, clock_error)
        self._board = SimulatedBoard(library, clock_hz, self._sensor, baud)
        self._lock = threading.Lock()
        self._lines = [_Line(drop, corrupt, delay, [seed, way]) for way in range(2)]
        self._boot()

    def _boot(self) -> None:
        """Load the station before the sensor has started, so that it seems to be built in."""
        if not self._must_load:
            return
        board, size = self._board, packets.payload_size(packets.DEFAULT_SIZE)
        queue = commands.start_station(self.station, size), *commands.configure(self.station)
        baud, board.baud = board.baud, board.clock_hz
        for sequence, command in enumerate(queue):
            board.write(packets.seal(command.body(sequence)))
            while packets.DELIMITER not in board.run(1000 / board.clock_hz):
                pass
        board.baud = baud

    @property
    def seconds(self) -> float:
        """Of its own time."""
        return self._board.seconds

    def reboot(self) -> None:
        with self._lock:
            self._board.reboot()
            self._boot()

    def unplug(self) -> None:
        self._sensor.suffer(Condition.UNPLUGGED)

    def freeze(self) -> None:
        self._sensor.suffer(Condition.FROZEN)

    def restore(self) -> None:
        """Undo `unplug` or `freeze`."""
        self._sensor.suffer(Condition.WELL)

    def serve_pty(self) -> AbstractContextManager[str]:
        """Run in the background, and give the port's name."""
        return self._serve(Pty)

    def serve_socket(self, port: int = 0) -> AbstractContextManager[str]:
        """The same on a loopback port, by default a free one. Gives its pyserial URL."""
        return self._serve(lambda: Socket(port))

    @contextmanager
    def _serve(self, open_port: Callable[[], Pty | Socket]) -> Iterator[str]:
        with closing(open_port()) as port:
            stop = threading.Event()
            thread = threading.Thread(target=self._run, args=(port, stop), daemon=True)
            thread.start()
            try:
                yield port.name
            finally:
                stop.set()
                thread.join()

    def _run(self, port: Pty | Socket, stop: threading.Event) -> None:
        (up, down), heard, due = self._lines, b"", time.monotonic()
        while not stop.is_set():
            # Time that was lost is not made up, but for a little that sleeping overshoots.
            due = max(due, time.monotonic() - _SLICE_SECONDS) + _SLICE_SECONDS
            with self._lock:
                self._board.write(down.carry(heard, time.monotonic()))
                sent = self._board.run(_SLICE_SECONDS)
            stop.wait(max(due - time.monotonic(), 0))
            heard = port.exchange(up.carry(sent, time.monotonic()))
