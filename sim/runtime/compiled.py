"""The gateware compiled to native code with CXXRTL, which needs only a C++ compiler."""

import ctypes
import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import platformdirs

from vibzip.model.errors import ToolError
from vibzip.model.format1.layout import BLOCKS
from vibzip.model.stream.geometry import Geometry, Transform
from vibzip.sim.runtime import skipping

PATIENCE = 400_000
"""More cycles than a node with every channel's blocks in hand can work without a sign of it."""
TUNED_PATIENCE = 100_000_000
"""The same for two frames of every channel, even if a cap has each one tried many times over."""
_DRIVER = Path(__file__).with_name("exchange.cc")
# Splitting nets by driver removes false loops, so that one evaluation settles the model.
_SCRIPT = "proc; flatten; opt -purge; wreduce; splitnets -driver; opt_clean -purge"
_SMALLEST = Geometry(Transform.SIGNS, 32, 2)
"""Every node holds `raw`, and this one is the quickest to compile and to run."""


def cache_folder() -> Path:
    override = os.environ.get("VIBZIP_CACHE")
    folder = Path(override) if override else platformdirs.user_cache_path("vibzip")
    folder.mkdir(parents=True, exist_ok=True)
    return folder.resolve()


def compile_cxx(source: Path, library: Path, work: Path, *options: str) -> None:
    """`work` is a temporary folder beside `library`."""
    usual = ["-std=c++17", "-O2", "-DNDEBUG", "-shared", "-fPIC"]
    command = [*_compiler(), *usual, *options, str(source), "-o", "design.so"]
    result = subprocess.run(command, cwd=work, capture_output=True, text=True)
    if result.returncode:
        errors = [line for line in result.stderr.splitlines() if "error" in line]
        raise ToolError(f"{command[0]} could not compile the simulator: {''.join(errors[:1])}")
    # Moved into place whole, so that another process never loads half of it.
    (work / "design.so").replace(library)


def _compiler() -> list[str]:
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    if not shutil.which(compiler[0]):
        raise ToolError(f"the simulator needs a C++ compiler: install {compiler[0]}, or set CXX")
    return compiler


def source_digest(*others: Path) -> str:
    """Of the gateware, the model, what compiles them, and `others`."""
    root = Path(__file__).parents[2]
    sources = [*sorted(root.glob("hdl/**/*.py")), *sorted(root.glob("model/**/*.py"))]
    sources += [Path(__file__), Path(skipping.__file__), *others]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]


def compile_design(
    component: Any, library: Path, *, mostly_idle: bool = False, driver: Path = _DRIVER
) -> None:
    """Compile a component with the streams `i`, of up to 32 bits, and `o`, of bytes.

    `i` may be several, as a `Core`'s is. A registered output named `probes` is tallied.
    `mostly_idle` makes a design several times faster if few of its parts work at once.
    """
    from vibzip.hdl.flow.tools import (
        convert,  # Amaranth is slow to import
        yosys_share,
    )

    _compiler()
    with tempfile.TemporaryDirectory(dir=library.parent) as work:
        convert(component, f"{_SCRIPT}; write_cxxrtl -g0 design.h", Path(work))
        if mostly_idle:
            design = Path(work, "design.h")
            design.write_text(skipping.skip_idle_logic(design.read_text()))
        headers = yosys_share() / "include/backends/cxxrtl/runtime"
        probed = ["-DPROBED"] * ("probes" in component.signature.members)
        compile_cxx(driver, library, Path(work), "-I.", f"-I{headers}", *probed)


class Exchange(NamedTuple):
    taken: int
    output: bytes
    cycles: int
    """Up to the last one in which anything moved."""


class Simulation:
    """A running instance of a design from `compile_design`."""

    def __init__(self, library: Path, patience: int = PATIENCE) -> None:
        self._patience = patience
        self._library = native = ctypes.CDLL(str(library))
        pointer, number = ctypes.c_void_p, ctypes.c_uint64
        native.create.restype = pointer
        native.destroy.argtypes = [pointer]
        native.exchange.restype = ctypes.c_bool
        native.exchange.argtypes = [pointer, pointer, number, pointer, *[number] * 3, pointer]
        self._design = native.create()
        weakref.finalize(self, native.destroy, self._design)

    def exchange(self, items: np.ndarray, capacity: int, linger: int = PATIENCE) -> Exchange:
        """Offer `items` until `capacity` bytes have come out, or the design falls quiet.

        They have a row for each stream, if there are several.
        """
        items = np.ascontiguousarray(items, np.uint32)
        output, progress = np.empty(capacity, np.uint8), np.zeros(3, np.uint64)
        buffers = items.ctypes.data, items.shape[-1], output.ctypes.data, capacity
        if not self._library.exchange(
            self._design, *buffers, self._patience, linger, progress.ctypes.data
        ):
            raise ToolError("the compiled gateware has a combinational loop")
        taken, given, cycles = progress.tolist()
        return Exchange(taken, output[:given].tobytes(), cycles)

    def tallies(self, probes: int) -> np.ndarray:
        """The cycles in which each was high, in every instance of this library so far."""
        return np.array((ctypes.c_uint64 * probes).in_dll(self._library, "tallies"))


def node_library(geometry: Geometry, say: Callable[[str], None]) -> Path:
    """The compiled node, which is built once for each geometry and version of the source.

    It holds a blank model: the host loads the real one over the link, as it does on a board. The
    longest `mdct` runs them all.
    """
    geometry = _SMALLEST if geometry.transform == Transform.RAW else geometry
    if geometry.transform == Transform.MDCT:
        longest = max(BLOCKS[Transform.MDCT])
        geometry = Geometry(Transform.MDCT, longest, longest)
    library = cache_folder() / f"node-{geometry.to_bytes().hex()}-{source_digest(_DRIVER)}.so"
    if not library.exists():
        from vibzip.hdl.sizing import simulated
        from vibzip.hdl.top.node import Node
        from vibzip.model.codecs.blank import blank_model, blank_setup

        say("Compiling the gateware; this happens once and takes up to two minutes")
        model = blank_setup(geometry) if geometry.is_tuned else blank_model(geometry)
        compile_design(Node(model, simulated(geometry)), library, mostly_idle=geometry.is_tuned)
    return library


class SimulatedPipe:
    """The compiled node as a byte pipe, attached just behind its UART."""

    def __init__(self, geometry: Geometry, say: Callable[[str], None]) -> None:
        patience = TUNED_PATIENCE if geometry.is_tuned else PATIENCE
        self._node = Simulation(node_library(geometry, say), patience)
        self._unsent, self.cycles = b"", 0

    def write(self, data: bytes) -> None:
        self._unsent += data

    def read(self) -> bytes:
        taken, output, cycles = self._node.exchange(
            np.frombuffer(self._unsent, np.uint8), 4096, linger=8
        )
        self._unsent, self.cycles = self._unsent[taken:], self.cycles + cycles
        return output

    def close(self) -> None:
        del self._node
