"""The tuned codecs' gateware: short cases under cocotb, and long ones in the compiled simulator."""

from itertools import islice

import numpy as np
import pytest

from vibzip.constraints.boards import BOARDS
from vibzip.hdl.sizing import simulated, tuned_cycles, widest
from vibzip.hdl.top.node import SerialNode
from vibzip.hdl.tuned.encoder import TunedEncoder
from vibzip.hdl.tuned.range_coder import RangeCoder
from vibzip.model.format1.layout import BLOCKS
from vibzip.model.stream import commands, node, packets
from vibzip.model.stream.geometry import Transform
from vibzip.model.stream.link import Link
from vibzip.sim.runtime.compiled import SimulatedPipe
from vibzip.sim.tuned_stimuli import (
    FOLDED,
    capped,
    extreme_setup,
    extreme_table,
    hard_signals,
    mdct,
    usual_setup,
)
from vibzip.sim.verilator import run_bench

UP5K, ECP5 = BOARDS["icebreaker"], BOARDS["ulx3s-25f"]

SLOW_FOLDED = pytest.param(FOLDED, marks=pytest.mark.slow)


@pytest.mark.parametrize("roomy", [False, True])
def test_range_coder(roomy):
    run_bench(RangeCoder(extreme_table(0), roomy=roomy), "codecs.range_coder")


@pytest.mark.parametrize("geometry", [mdct(256), FOLDED], ids=str)
def test_encoder(geometry):
    encoder = TunedEncoder(usual_setup(geometry), widest(geometry, ECP5, channels=3))
    run_bench(encoder, "codecs.tuned_encoder", geometry=geometry.to_bytes().hex())


@pytest.mark.parametrize("geometry", [mdct(1024), SLOW_FOLDED], ids=str)
def test_node_at_its_pins(geometry):
    design = SerialNode(usual_setup(geometry), widest(geometry, UP5K, channels=3), cycles=8)
    run_bench(design, "tuned_node", geometry=geometry.to_bytes().hex(), cycles=8, quiet_bytes=9000)


def check_compiled(pipe, setup, counts, lengths):
    """Gives the cycle in which each segment ended."""
    channels, size = counts.shape[1], packets.payload_size(packets.DEFAULT_SIZE)
    notes = [bytes([channel]) for channel in range(channels)]
    feed = [node.Samples(part, notes) for part in np.split(counts, np.cumsum(lengths)[:-1])]
    expected = list(node.run(setup, feed, size))
    link = Link(pipe, first_sequence=0)
    link.start(setup, channels, size)
    queue = [*commands.load(setup), *node.to_commands(feed)]
    heard = [(body, pipe.cycles) for body in islice(link.converse(queue), len(expected))]
    assert [body for body, _ in heard] == expected
    return [cycle for body, cycle in heard if body[0] & packets.LAST]


@pytest.mark.parametrize("geometry", [mdct(2048), FOLDED], ids=["mdct", "aedcst"])
def test_streams_follow_each_other_on_one_compiled_node(geometry):
    """Each inherits the memories of the last, and cuts short what that still had to do."""
    pipe = SimulatedPipe(geometry, print)
    cases = [
        (64, 600.0, None, 0),
        (128, 4096.0, 0.5, 0),
        (256, 2048.0, None, 1.5),
        (512, 4096.0, 70, 0),
        (1024, 12_800.0, 17, 0.5),
        (2048, 48_000.0, None, 0),
    ]
    for seed, (block, rate, prd, bits) in enumerate(cases):
        own = geometry if geometry == FOLDED else mdct(block)
        for make in (usual_setup, lambda *given, seed=seed: extreme_setup(*given, seed)):
            setup = make(own, rate, prd)
            lengths = [3 * setup.frame, 1, setup.frame + 3]
            signals = np.column_stack(list(hard_signals(sum(lengths)).values()))
            channels = 9 if block == 64 else 3 if block < 1024 else 1
            counts = np.roll(signals, -3 * seed - 4 * (make is usual_setup), axis=1)[:, :channels]
            check_compiled(pipe, capped(setup, channels, bits) if bits else setup, counts, lengths)


@pytest.mark.parametrize("geometry", [*map(mdct, BLOCKS[Transform.MDCT]), SLOW_FOLDED], ids=str)
def test_the_cycles_that_build_reports_are_those_on_vibration(geometry):
    first, length = 4096, 12_288
    counts = hard_signals(first + length)["vibration"][:, None]
    pipe = SimulatedPipe(geometry, print)
    begun, ended = check_compiled(pipe, usual_setup(geometry), counts, [first, length])
    # The link hands over a sample in six cycles, and the encoder alone takes it in one.
    measured = (ended - begun) / length - 5
    assert tuned_cycles(geometry, simulated(geometry)) == pytest.approx(measured, rel=0.1)


def test_sixteen_silent_channels_are_waited_for():
    pipe, reads = SimulatedPipe(mdct(2048), print), []
    read = pipe.read
    pipe.read = lambda: reads.append(read()) or reads[-1]
    check_compiled(pipe, usual_setup(mdct(2048)), np.zeros((2049, 16), np.int16), [2049])
    assert all(reads)
