"""Every stage, the encoder and the node under cocotb and Verilator."""

import numpy as np
import pytest
from amaranth import Module
from amaranth.lib import wiring

from vibzip.constraints.boards import BOARDS
from vibzip.hdl.codecs.encoder import matrix_product
from vibzip.hdl.codecs.quantiser import Quantiser
from vibzip.hdl.codecs.raw_packer import RawPacker
from vibzip.hdl.codecs.rle_packer import RlePacker
from vibzip.hdl.codecs.saturation import SaturationFlags
from vibzip.hdl.dsp.block_buffer import BlockBuffer
from vibzip.hdl.dsp.dcst import Dcst
from vibzip.hdl.dsp.tanh import Tanh
from vibzip.hdl.link.command_queue import CommandQueue
from vibzip.hdl.link.framer import Framer
from vibzip.hdl.link.packetiser import Packetiser
from vibzip.hdl.link.sealer import Sealer
from vibzip.hdl.link.segmenter import Segmenter
from vibzip.hdl.link.uart import Receiver
from vibzip.hdl.sizing import Size, widest
from vibzip.hdl.sizing.memories import COMMAND_WINDOW_BITS
from vibzip.hdl.top.axi import AxiEncoder
from vibzip.hdl.top.core import Core
from vibzip.hdl.top.node import Node, SerialNode
from vibzip.hdl.tuned.encoder import TunedEncoder
from vibzip.host.formats.reading import read
from vibzip.host.toolchain.exporting import stream
from vibzip.model.codecs.aedcst import BLOCK, LATENT
from vibzip.model.format1 import generic
from vibzip.model.stream.geometry import Geometry, Transform
from vibzip.sim.listening import NOTE
from vibzip.sim.stimuli import AEDCST, usual_model
from vibzip.sim.tuned_stimuli import hard_signals, mdct, usual_setup
from vibzip.sim.verilator import run_bench


@pytest.fixture
def recording(tmp_path, optional_data_dir):
    """Real vibration for the benches, which fall back on the synthetic gearbox without it."""
    if optional_data_dir is None:
        return None
    path = tmp_path / "recording.npy"
    np.save(path, read(optional_data_dir / "seu/five_runs.csv", channels=[3]).samples[:, 0])
    return str(path)


@pytest.mark.parametrize("hop", [BLOCK, LATENT])
def test_block_buffer(hop):
    run_bench(BlockBuffer(3, BLOCK, hop), "dsp.block_buffer", channels=3, size=BLOCK, hop=hop)


@pytest.mark.slow
def test_block_buffer_with_the_least_overlap_and_the_longest_segment():
    run_bench(BlockBuffer(3, 34, 33), "dsp.block_buffer", channels=3, size=34, hop=33, longest=True)


def matrix(block, size):
    return Geometry(Transform.MATRIX, block, size)


def signs(block, size):
    return Geometry(Transform.SIGNS, block, size)


@pytest.mark.parametrize(
    ("geometry", "lanes", "cycles"),
    [
        (AEDCST, 5, 1024),
        (AEDCST, 20, 256),
        (matrix(33, 10), 7, 50),
        (matrix(32, 1), 3, 66),
        (signs(256, 21), 7, 777),
        (signs(32, 2), 1, 128),
    ],
    ids=str,
)
def test_matrix_product(geometry, lanes, cycles, recording):
    array = matrix_product(usual_model(geometry), lanes)
    assert array.cycles_per_block == cycles
    settings = {"geometry": geometry.to_bytes().hex(), "recording": recording}
    run_bench(array, "dsp.systolic", cycles_per_block=cycles, **settings)


@pytest.mark.parametrize(("size", "limit"), [(5, 16383), (1, 32766)])
def test_saturation_flags(size, limit):
    run_bench(SaturationFlags(size, limit, depth=4), "codecs.saturation", size=size, limit=limit)


def test_tanh(recording):
    run_bench(Tanh(), "dsp.tanh", recording=recording)


@pytest.mark.parametrize("engines", [1, 3])
def test_dcst(engines, recording):
    dcst = Dcst(LATENT, engines)
    cycles = dcst.cycles_per_block
    run_bench(dcst, "dsp.dcst", engines=engines, cycles_per_block=cycles, recording=recording)


def test_quantiser(recording):
    model = usual_model()
    run_bench(Quantiser(model.thresholds, model.scales), "codecs.quantiser", recording=recording)


@pytest.mark.parametrize("size", [1, LATENT, 200])
def test_rle_packer(size, recording):
    run_bench(RlePacker(size), "codecs.rle_packer", size=size, recording=recording)


def test_segmenter():
    run_bench(Segmenter(3, 83), "link.segmenter", channels=3, hop=83)


def test_packetiser():
    run_bench(Packetiser(3), "link.packetiser", channels=3)


def test_raw_packer():
    run_bench(RawPacker(3), "codecs.raw_packer", channels=3)


@pytest.mark.slow
def test_raw_packer_with_the_longest_segment():
    run_bench(RawPacker(1), "codecs.raw_packer", tests=["the_longest_segment"], longest=True)


@pytest.mark.parametrize(("channels", "in_ram"), [(3, False), (16, True)])
def test_framer(channels, in_ram):
    run_bench(Framer(channels, in_ram=in_ram), "link.framer", channels=channels)


def test_sealer():
    run_bench(Sealer(), "link.sealer")


def test_command_queue():
    run_bench(
        CommandQueue(COMMAND_WINDOW_BITS), "link.command_queue", capacity=2 << COMMAND_WINDOW_BITS
    )


def test_command_queue_in_block_ram():
    run_bench(CommandQueue(10, in_block_ram=True), "link.command_queue", capacity=1 << 10)


@pytest.mark.parametrize(
    ("board", "geometry"),
    [
        ("icebreaker", AEDCST),
        ("ulx3s-25f", AEDCST),
        ("icebreaker", matrix(32, 16)),
        ("ulx3s-25f", matrix(50, 50)),
        ("icebreaker", signs(256, 10)),
    ],
    ids=str,
)
def test_core_at_a_boards_size(board, geometry, recording):
    core = Core(usual_model(geometry), widest(geometry, BOARDS[board], channels=3))
    settings = {"geometry": geometry.to_bytes().hex(), "recording": recording}
    run_bench(
        core, "core", channels=3, cycles_per_block=core.encoders[0].cycles_per_block, **settings
    )


@pytest.mark.parametrize(
    ("board", "geometry", "channels"),
    [("icebreaker", AEDCST, 3), ("ulx3s-25f", matrix(32, 10), 16)],
    ids=str,
)
def test_node(board, geometry, channels, recording):
    node = Node(usual_model(geometry), widest(geometry, BOARDS[board], channels))
    settings = {"geometry": geometry.to_bytes().hex(), "recording": recording}
    run_bench(node, "node", channels=channels, **settings)


def test_receiver():
    run_bench(Receiver(12), "link.receiver", cycles=12)


def test_node_at_its_pins(recording):
    """A ±1 matrix is the quickest to load. What a UART has no part in is left to `test_node`."""
    geometry = signs(100, 30)
    node = SerialNode(usual_model(geometry), widest(geometry, BOARDS["icebreaker"], 3), cycles=12)
    settings = {"geometry": geometry.to_bytes().hex(), "recording": recording}
    tests = ["built_in_weights", "host_clock_off", "loaded_extremes"]
    run_bench(node, "node", tests=tests, cycles=12, **settings)


@pytest.mark.slow
def test_the_tuned_encoder_at_its_largest():
    geometry = mdct(2048)
    encoder = TunedEncoder(usual_setup(geometry), widest(geometry, BOARDS["ulx3s-25f"], 3))
    tests = ["fills_its_memories", "a_segment_that_needs_every_bit_of_its_length"]
    settings = {"geometry": geometry.to_bytes().hex(), "longest": True}
    run_bench(encoder, "codecs.tuned_encoder", tests=tests, **settings)


@pytest.mark.slow
def test_axi_encoder(tmp_path):
    """`test_export` runs this bench on exported Verilog, whose coverage cannot be measured."""
    golden = stream(generic.mdct(64), rate=128, prd=5, bitrate=None, channels=2, packet=64)
    design = AxiEncoder(
        golden.setup,
        Size(2),
        record=golden.record,
        note=NOTE,
        segment_length=golden.segment_length,
        payload_size=golden.payload_size,
    )
    # One segment ends by itself, one at a tlast within a row, and ten more bring a second record.
    counts, lasts = hard_signals(336)["vibration"].reshape(-1, 2), np.zeros((168, 2), bool)
    lasts[157, 0] = lasts[158:, 1] = True
    runs = [part.tolist() for part in np.split(counts.ravel(), np.flatnonzero(lasts)[:-1] + 1)]
    packets = [packet.hex() for packet in golden.packets(counts, lasts)]
    run_bench(design, "axi", runs=runs, packets=packets, capture=str(tmp_path / "capture.bin"))


class FaultyTanh(wiring.Component):
    """Gets the lowest bit of one result in 8,187 wrong."""

    def __init__(self):
        self._sound = Tanh()
        super().__init__(self._sound.signature)

    def elaborate(self, platform):
        m = Module()
        m.submodules.sound = self._sound
        wiring.connect(m, wiring.flipped(self), self._sound)
        with m.If(self._sound.o.payload == 1234):
            m.d.comb += self.o.payload.eq(1235)
        return m


def test_a_planted_one_bit_error_fails_the_bench(capfd):
    with pytest.raises(AssertionError, match=r"1 of 1 tests of the dsp\.tanh bench failed"):
        run_bench(FaultyTanh(), "dsp.tanh", tests=["every_input"])
    assert "is 0x4d3, not 0x4d2" in capfd.readouterr().out
