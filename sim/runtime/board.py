"""A sensor node compiled to native code, with its sensor and its link, in simulated time."""

import ctypes
import hashlib
import weakref
from collections.abc import Callable
from pathlib import Path

from vibzip.model.errors import ToolError
from vibzip.model.sensors.sensors import AXES
from vibzip.model.sensors.station import Station
from vibzip.model.stream import commands, packets
from vibzip.model.stream.geometry import Transform
from vibzip.sim.runtime.compiled import cache_folder, compile_design, source_digest
from vibzip.sim.sensors.sensors import SimulatedSensor

_DRIVER = Path(__file__).with_suffix(".cc")
_BITS_PER_BYTE = 10


class _State(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("sensor", "step")),
        *((name, ctypes.c_double) for name in ("clock_hz", "byte_cycles")),
        *(
            (name, ctypes.c_uint64)
            for name in ("held", "cycle", "taken", "given", "lit", "flashes")
        ),
        *((name, ctypes.c_double) for name in ("next_in", "next_out")),
        ("led", ctypes.c_uint64),
    )


def board_library(
    station: Station,
    clock_hz: float,
    say: Callable[[str], None],
    origin: tuple[int, int] = (0, 0),
) -> Path:
    """The compiled `SensorNode`, which is built once for each station and version of the source."""
    facts = station.report(clock_hz), origin, list(commands.load(station))
    sources = source_digest(_DRIVER, Path(__file__))
    digest = hashlib.sha256(f"{facts}{sources}".encode()).hexdigest()[:16]
    library = cache_folder() / f"board-{station.sensor.name}-{digest}.so"
    if not library.exists():
        from vibzip.hdl.sensor.node import (
            Origin,  # Amaranth is slow to import
            SensorNode,
        )
        from vibzip.hdl.sizing import Size

        say("Compiling the gateware; this happens once and takes up to two minutes")
        size = Size(len(AXES), crcs_in_ram=True)
        if station.geometry.transform == Transform.FOLDED:
            size = Size(len(AXES), lanes=4, engines=1, crcs_in_ram=True)
        payload_size = packets.payload_size(packets.DEFAULT_SIZE)
        node = SensorNode(station, size, clock_hz, payload_size, Origin(*origin))
        compile_design(node, library, mostly_idle=True, driver=_DRIVER)
    return library


class SimulatedBoard:
    """A `board_library`, just powered up. The link is attached behind the UART, at its pace."""

    def __init__(
        self, library: Path, clock_hz: float, sensor: SimulatedSensor, baud: float = commands.BAUD
    ) -> None:
        self._native = native = ctypes.CDLL(str(library))
        pointer, number = ctypes.c_void_p, ctypes.c_uint64
        native.create.restype, native.run.restype = pointer, ctypes.c_bool
        native.destroy.argtypes = [pointer]
        native.run.argtypes = [pointer, pointer, number, ctypes.c_char_p, number, pointer]
        self.clock_hz, self.sensor, self.baud, self.cts = clock_hz, sensor, baud, False
        self._state = _State(sensor.handle, sensor.stepper, clock_hz)
        self._power_up()

    def _power_up(self) -> None:
        self._design, self._unsent = self._native.create(), b""
        self._destroy = weakref.finalize(self, self._native.destroy, self._design)

    def reboot(self) -> None:
        """Configure the FPGA afresh. The sensor keeps its power."""
        self._destroy()
        self._power_up()

    @property
    def seconds(self) -> float:
        return float(self._state.cycle / self._state.clock_hz)

    @property
    def led(self) -> tuple[int, float]:
        """How often it has come on, and for how many seconds in all."""
        return self._state.flashes, self._state.lit / self._state.clock_hz

    def write(self, data: bytes) -> None:
        self._unsent += data

    def run(self, seconds: float) -> bytes:
        """Gives what the node sends meanwhile."""
        state, unsent = self._state, self._unsent
        state.byte_cycles, state.held = _BITS_PER_BYTE * state.clock_hz / self.baud, self.cts
        cycles = round(seconds * state.clock_hz)
        output = ctypes.create_string_buffer(int(cycles / state.byte_cycles) + 2)
        arguments = ctypes.byref(state), cycles, unsent, len(unsent), output
        if not self._native.run(self._design, *arguments):
            raise ToolError("the compiled gateware has a combinational loop")
        self._unsent = unsent[state.taken :]
        return output.raw[: state.given]
