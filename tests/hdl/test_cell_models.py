"""The models of the block RAMs and the multiplier, against Amaranth's own simulator."""

import json
import random
import re

import pytest
from amaranth import Cat, Instance, Module, Mux, Signal
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

from vibzip import ToolError
from vibzip.constraints.boards import BOARDS
from vibzip.hdl.lib.memory import ram
from vibzip.hdl.lib.multiplier import multiply_add
from vibzip.sim.netlist import synthesise

UP5K, ECP5 = BOARDS["icebreaker"], BOARDS["ulx3s-25f"]
INPUTS = {"here": 14, "there": 14, "data": 36, "lanes": 4, "write": 1, "read": 1, "clear": 1}


class Probe(wiring.Component):
    """Each of `parts` adds something to the module, and gives what is to be seen of it."""

    def __init__(self, *parts):
        self._parts = parts
        outputs = {f"seen_{n}": Out(36) for n in range(len(parts))}
        super().__init__({name: In(bits) for name, bits in INPUTS.items()} | outputs)

    def elaborate(self, platform):
        m = Module()
        for n, part in enumerate(self._parts):
            m.d.comb += getattr(self, f"seen_{n}").eq(part(m, self))
        # The DSP check finds the clock by the flip-flops.
        m.d.sync += (beat := Signal(attrs={"keep": 1})).eq(~beat)
        return m


def filled(m, make, width, depth):
    dice = random.Random(width)
    init = [dice.getrandbits(width) for _ in range(depth)]
    m.submodules += (block := make(shape=width, depth=depth, init=init))
    return block


def two_ports(width, depth, *, collides=False):
    def part(m, probe):
        block, lanes = filled(m, ram, width, depth), max(width // 9, 1)
        write, read = block.write_port(granularity=width // lanes), block.read_port()
        m.d.comb += [
            write.addr.eq(probe.here),
            write.data.eq(probe.data),
            read.addr.eq(probe.there),
        ]
        m.d.comb += write.en.eq(Mux(probe.write, probe.lanes, 0))
        m.d.comb += read.en.eq(probe.read & (collides | ~probe.write | (read.addr != write.addr)))
        return read.data

    return part


def one_port(while_writing):
    def part(m, probe):
        block = filled(m, memory.Memory, 18, 1024)
        write = block.write_port()
        read = block.read_port(transparent_for=[write] * (while_writing == "new"))
        m.d.comb += [port.addr.eq(probe.here) for port in (write, read)]
        m.d.comb += [write.data.eq(probe.data), write.en.eq(probe.write)]
        m.d.comb += read.en.eq(~probe.write if while_writing == "hold" else 1)
        return read.data

    return part


def cleared_rom(m, probe):
    read, word = (
        filled(m, memory.Memory, 9, 2048).read_port(domain="comb"),
        Signal(9, reset_less=True),
    )
    m.d.comb += read.addr.eq(probe.there)
    m.d.sync += word.eq(Mux(probe.clear, 0, read.data))
    return word


def product(m, probe):
    """Shown once the pipeline holds no more of its first garbage."""
    a, b = (Mux(probe.clear, -1 << 15, probe.data[n : n + 16].as_signed()) for n in (0, 16))
    total, age = multiply_add(m, "dsp", a, b, 0), Signal(8)
    m.d.sync += age.eq(Cat(probe.write, age) | age)
    return Mux(age.all(), total, 0)


def vectors(probe, folder, cycles):
    """Addresses come again, and differ in single bits, so that a write to the wrong place shows."""
    dice, rows = random.Random(0), []
    places = [dice.getrandbits(14) for _ in range(3)]
    places += [place ^ 1 << bit for place in places for bit in range(14)]

    async def record(context):
        await context.tick()  # as in the bench's reset
        for _ in range(cycles):
            inputs = {name: dice.getrandbits(bits) for name, bits in INPUTS.items()}
            if dice.random() < 0.7:
                inputs |= {name: dice.choice(places) for name in ("here", "there")}
            if not rows:  # an iCE40 block RAM's output is garbage until its first read
                inputs |= {"read": 1, "write": 0}
            for name, value in inputs.items():
                context.set(getattr(probe, name), value)
            await context.tick()
            seen = (name for name in probe.signature.members if name not in INPUTS)
            outputs = {name: context.get(getattr(probe, name)) for name in seen}
            rows.append({"inputs": inputs, "outputs": outputs})

    simulator = Simulator(probe)
    simulator.add_clock(1e-6)
    simulator.add_testbench(record)
    simulator.run()
    (path := folder / "vectors.json").write_text(json.dumps(rows))
    return str(path)


def test_every_shape_and_mode_that_yosys_uses_on_ecp5(tmp_path):
    shapes = [(1, 16384), (2, 8192), (4, 4096), (9, 2048), (18, 1024), (36, 512)]
    parts = [two_ports(*shape) for shape in shapes] + [one_port(x) for x in ("old", "new", "hold")]
    parts += [cleared_rom, product]
    netlist = synthesise(Probe(*parts), ECP5, tmp_path)
    assert (netlist.cells["DP16KD"], netlist.dsps) == (10, 1)
    text = netlist.verilog.read_text()
    assert set(re.findall(r"DATA_WIDTH_.\(32'd(\d+)", text)) == {str(bits) for bits, _ in shapes}
    assert all(f'"{x}"' in text for x in ("NORMAL", "WRITETHROUGH", "READBEFOREWRITE", "SYNC"))
    netlist.run("vectors", vectors=vectors(Probe(*parts), tmp_path, 3000))


@pytest.mark.slow
@pytest.mark.parametrize("board", [UP5K, ECP5], ids=["iCE40", "ECP5"])
def test_a_read_of_the_word_being_written_is_garbage(board, tmp_path, capfd):
    parts = two_ports(8, 512), two_ports(8, 512, collides=True)
    netlist = synthesise(Probe(*parts), board, tmp_path)
    with pytest.raises(AssertionError, match="1 of 1 tests"):
        netlist.run("vectors", vectors=vectors(Probe(*parts), tmp_path, 3000))
    assert re.search(r"in cycle \d+, seen_1 is", capfd.readouterr().out)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sound", "other"),
    [
        ('REGMODE_B("NOREG")', 'REGMODE_B("OUTREG")'),
        ('CLK0_DIV("DISABLED")', 'CLK0_DIV("ENABLED")'),
        ("SIGNEDA(1'h1)", "SIGNEDA(1'h0)"),
        ('CLK0_DIV("DISABLED")', 'MULT_BYPASS("ENABLED")'),
    ],
    ids=["a RAM's parameter", "a multiplier's", "a pin", "an unknown parameter"],
)
def test_what_is_not_modelled_stops_the_simulation(sound, other, tmp_path, capfd):
    parts = two_ports(18, 1024), product
    netlist = synthesise(Probe(*parts), ECP5, tmp_path)
    netlist.verilog.write_text(netlist.verilog.read_text().replace(sound, other))
    with pytest.raises(RuntimeError, match="Command failed"):
        netlist.run("vectors", vectors=vectors(Probe(*parts), tmp_path, 10))
    assert re.search("are not modelled|Parameter not found: 'MULT_B", "".join(capfd.readouterr()))


@pytest.mark.parametrize(
    ("board", "cell"), [(UP5K, "SB_HFOSC"), (ECP5, "OSCG")], ids=["iCE40", "ECP5"]
)
def test_a_cell_with_no_model_is_refused(board, cell, tmp_path):
    def oscillator(m, probe):
        clock = Signal()
        m.submodules += Instance(cell, ("o", "CLKHF" if board.is_ice40 else "OSC", clock))
        return clock

    with pytest.raises(ToolError, match=f"no model: {cell}$"):
        synthesise(Probe(oscillator), board, tmp_path)
