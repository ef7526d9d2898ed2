"""The simulated accelerometers of sensors.cc, which both cocotb and the compiled board drive."""

import ctypes
import enum
import hashlib
import tempfile
import weakref
from functools import cache
from pathlib import Path

import numpy as np

from vibzip.model.errors import InputError
from vibzip.model.sensors import sensors
from vibzip.sim.runtime.compiled import cache_folder, compile_cxx

_SOURCE = Path(__file__).with_suffix(".cc")


class Condition(enum.IntEnum):
    """A change takes effect between two transactions."""

    WELL = 0
    UNPLUGGED = 1
    """It also loses its power, and so its set-up."""
    FROZEN = 2
    """It measures the same again and again."""
    READY_CUT = 3
    WRITE_PROTECTED = 4


@cache
def _library() -> ctypes.CDLL:
    path = cache_folder() / f"sensors-{hashlib.sha256(_SOURCE.read_bytes()).hexdigest()[:16]}.so"
    if not path.exists():
        with tempfile.TemporaryDirectory(dir=path.parent) as work:
            compile_cxx(_SOURCE, path, Path(work))
    native, pointer, number = ctypes.CDLL(str(path)), ctypes.c_void_p, ctypes.c_int
    native.create.restype, native.violations.restype = pointer, ctypes.c_uint64
    native.create.argtypes = [ctypes.c_char_p, pointer, ctypes.c_uint64, ctypes.c_double]
    native.destroy.argtypes = native.violations.argtypes = [pointer]
    native.step.argtypes = [pointer, ctypes.c_double, number, pointer]
    native.suffer.argtypes, native.upset.argtypes = [pointer, number], [pointer, number, number]
    return native


def three_axes(samples: np.ndarray) -> np.ndarray:
    """(n, 3) from that, or from one axis, which all three then share."""
    values = np.asarray(samples, np.float64)
    values = values[:, None] if values.ndim == 1 else values
    if values.ndim != 2 or values.shape[1] not in (1, len(sensors.AXES)) or not len(values):
        raise InputError("a simulated sensor plays one channel or three; choose with --channel")
    if not np.isfinite(values).all():
        raise InputError("a simulated sensor cannot play gaps or infinite values")
    return np.ascontiguousarray(np.broadcast_to(values, (len(values), len(sensors.AXES))))


class SimulatedSensor:
    """Plays `samples`, in g, in a loop: one at each beat of its own clock, measuring or not."""

    def __init__(self, name: str, samples: np.ndarray, clock_error: float = 0.0) -> None:
        kind, values = sensors.sensor(name).name.encode(), three_axes(samples)
        self._native = native = _library()
        self.handle = native.create(kind, values.ctypes.data, len(values), clock_error)
        self.stepper = ctypes.cast(native.step, ctypes.c_void_p)
        weakref.finalize(self, native.destroy, self.handle)

    def step(self, time: float, cs_n: int, sck: int, mosi: int) -> tuple[int, int, float]:
        """Gives miso, ready, and the time at which to ask again if no pin has changed."""
        later = ctypes.c_double()
        pins = self._native.step(
            self.handle, time, cs_n | sck << 1 | mosi << 2, ctypes.byref(later)
        )
        return pins & 1, pins >> 1, later.value

    def suffer(self, condition: Condition) -> None:
        self._native.suffer(self.handle, condition)

    def upset(self, address: int, value: int) -> None:
        """Change a register behind the node's back."""
        self._native.upset(self.handle, address, value)

    @property
    def violations(self) -> int:
        """Of the bus's mode and timing."""
        return int(self._native.violations(self.handle))
