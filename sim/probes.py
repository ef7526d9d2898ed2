"""Ties Verilator's coverage counters to the Amaranth source.

The lines of generated Verilog say nothing of those that a person wrote, and its signals are mostly
other names for one another. So each branch and each signal of the source gets a register of its
own, a probe, whose toggles Verilator counts. Being registers, the probes see no glitches.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

from amaranth import Const, Elaboratable, Fragment, ResetSignal, Signal, tracer
from amaranth.hdl._ast import Assign, Concat, Operator, SignalDict, Slice, Switch
from amaranth.hdl._mem import MemoryInstance

from vibzip import hdl
from vibzip.hdl.flow.tools import convert

HDL = Path(hdl.__file__).parent
# Yosys finds the bits that are constant. Verilator does not count signals whose names are hidden.
_SCRIPT = (
    "proc -norom; flatten; memory_collect; wreduce -keepdc; opt -keepdc -fine -nodffe -nosdff; "
    "rename -hide w:*.* w:*probe_* %d; write_json top.json; write_verilog -noattr top.v"
)
_COUNTER = re.compile(r"\x01o\x02[^\x01]*probe_(\d+)(?:\[(\d+)\])?[^\x01]*\x01.*' (\d+)$", re.M)


class Point(NamedTuple):
    component: str
    site: str
    """`file:line` under hdl/, then that of each caller up to `elaborate`, with spaces between."""
    name: str
    """A signal's, or the kind of branch."""
    is_branch: bool


Findings = dict[Point, dict[int, bool]]
"""Whether each bit was covered. A branch is a bit 0, and a signal's constant bits are left out."""


def merge(total: Findings, point: Point, bits: dict[int, bool]) -> None:
    known = total.setdefault(point, {})
    known.update({bit: covered or known.get(bit, False) for bit, covered in bits.items()})


def _site(src_loc_at: int = 0) -> tuple[str, int]:
    """In place of Amaranth's locations, which would put all the uses of a helper at one line."""
    frame, places = sys._getframe(1), []
    while frame.f_back:
        if (name := frame.f_code.co_filename).startswith(str(HDL)):
            places.append(f"{Path(name).relative_to(HDL).as_posix()}:{frame.f_lineno}")
        if frame.f_code.co_name == "elaborate":
            break
        frame = frame.f_back
    return " ".join(places), 0


def _is_wiring(value: Any) -> bool:
    if isinstance(value, Slice):
        return _is_wiring(value.value)
    if isinstance(value, Concat):
        return all(map(_is_wiring, value.parts))
    if isinstance(value, Operator):
        return value.operator in ("s", "u") and _is_wiring(value.operands[0])
    return isinstance(value, Signal | Const)


def _assignments(statements: Any) -> Iterator[Any]:
    for statement in statements:
        if isinstance(statement, Switch):
            for _, body, _ in statement.cases:
                yield from _assignments(body)
        elif isinstance(statement, Assign):
            yield statement


def _own_signals(fragment: Any) -> Any:
    """With the site of its first assignment, each that is more than another's second name."""
    sites = SignalDict()
    for domain, statements in fragment.statements.items():
        if domain == "comb":
            statements = [
                s for s in statements if not (isinstance(s, Assign) and _is_wiring(s.rhs))
            ]
        for assignment in _assignments(statements):
            for signal in assignment.lhs._lhs_signals():
                sites.setdefault(signal, assignment.src_loc[0])
    for inner, _, _ in fragment.subfragments:
        if isinstance(inner, MemoryInstance):
            sites.update((port._data, port._data.src_loc[0]) for port in inner._read_ports)
    return sites


class Probed(Elaboratable):
    """`component` with probes in every part that is written in hdl/."""

    def __init__(self, component: Any) -> None:
        self._component, self._points = component, list[Point]()
        self._varying: dict[int, list[int]] = {}
        self._held: set[str] = set()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._component, name)

    def elaborate(self, platform: Any) -> Any:
        with mock.patch.object(tracer, "get_src_loc", _site):
            fragment = Fragment.get(self._component, platform)
        self._instrument(fragment)
        return fragment

    def _instrument(self, fragment: Any) -> None:
        for inner, _, _ in fragment.subfragments:
            self._instrument(inner)
        classes = (type(origin) for origin in fragment.origins or ())
        if not (name := next((c.__name__ for c in classes if hdl.__name__ in c.__module__), "")):
            return
        self._held.add(name)
        statements = [each for domain in fragment.statements.values() for each in domain]
        flags: list[Signal] = []
        branches = self._mirror(name, statements, flags)
        added = [flag.eq(0) for flag in flags]
        added += [Switch(ResetSignal(), [(0, branches, None)])] * bool(branches)
        for signal, site in _own_signals(fragment).items():
            if len(signal):
                point = Point(name, site, signal.name, is_branch=False)
                added.append(self._probe(point, len(signal)).eq(signal))
        fragment.add_statements("sync", added)

    def _probe(self, point: Point, bits: int = 1) -> Signal:
        self._points.append(point)
        name = f"probe_{len(self._points) - 1}"
        return Signal(bits, name=name, reset_less=True, attrs={"keep": 1})

    def _mirror(self, component: str, statements: Any, flags: list[Signal]) -> list[Any]:
        """The same branches, each of which only raises a flag."""
        mirrored = []
        for switch in statements:
            if not (isinstance(switch, Switch) and switch.cases and switch.src_loc[0]):
                continue
            # Of the things that become a Switch, only an If is on the same line as its first case.
            is_if = switch.cases[0][2] == switch.src_loc
            cases: list[Any] = [(*case, "if" if is_if else "case") for case in switch.cases]
            if is_if and cases[-1][0] is not None:
                cases.append((None, [], cases[-1][2], "if not"))
            copies = []
            for patterns, body, place, kind in cases:
                flags.append(flag := self._probe(Point(component, place[0], kind, is_branch=True)))
                copies.append((patterns, [flag.eq(1), *self._mirror(component, body, flags)], None))
            mirrored.append(Switch(switch.test, copies))
        return mirrored

    def write_verilog(self, work: Path) -> list[str]:
        """Writes top.v. Gives the names of the outermost component's signals."""
        convert(self, _SCRIPT, work)
        top = json.loads((work / "top.json").read_bytes())["modules"]["top"]
        pins = (cell["connections"] for cell in top["cells"].values() if cell["type"] == "$dff")
        inputs = {q: d for each in pins for q, d in zip(each["Q"], each["D"], strict=True)}
        names = []
        for name, net in top["netnames"].items():
            if number := re.search(r"probe_(\d+)$", name):
                # Yosys numbers its nets, and writes constants as text.
                sources = enumerate(inputs.get(bit, bit) for bit in net["bits"])
                self._varying[int(number[1])] = [n for n, x in sources if isinstance(x, int)]
            elif name.isidentifier():
                names.append(name)
        return names

    def findings(self, counters: Path) -> Findings:
        """From Verilator's file. A branch must be taken, and a bit must both rise and fall."""
        changes = Counter[tuple[int, int]]()
        for number, bit, count in _COUNTER.findall(counters.read_text()):
            changes[int(number), int(bit or 0)] += int(count)
        # A component that is nothing but wires has no probes, and is to be known all the same.
        found: Findings = {Point(name, "", "", is_branch=False): {} for name in self._held}
        for number, point in enumerate(self._points):
            bits, least = ([0], 1) if point.is_branch else (self._varying[number], 2)
            merge(found, point, {bit: changes[number, bit] >= least for bit in bits})
        return found
