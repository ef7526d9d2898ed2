"""The tuned encoder: the controller, its units, and the work memory that they share."""

from functools import lru_cache
from typing import Any

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import wiring

from vibzip.hdl.controller import Controller, compile_program
from vibzip.hdl.controller.instructions import Program
from vibzip.hdl.lib.logic import any_of, at_most
from vibzip.hdl.lib.memory import single_port
from vibzip.hdl.lib.streams import chain, fires, writes_to
from vibzip.hdl.link.framer import Framer, encoder_ports
from vibzip.hdl.sizing import Size
from vibzip.hdl.sizing.memories import tuned_memories
from vibzip.hdl.tuned.energy import Energy
from vibzip.hdl.tuned.intake import Intake
from vibzip.hdl.tuned.logarithms import Logarithms
from vibzip.hdl.tuned.range_coder import RangeCoder
from vibzip.hdl.tuned.sweeper import Sweeper
from vibzip.hdl.tuned.transformer import BORROWING_PORTS, Transformer
from vibzip.hdl.tuned.trellis import Trellis
from vibzip.hdl.tuned.unit import Operation, Unit, lengths
from vibzip.model.format1.layout import SHORTEST_BITS
from vibzip.model.stream.geometry import Transform
from vibzip.model.stream.parameters import Table
from vibzip.model.tuned import frames
from vibzip.model.tuned.encoder import first_words
from vibzip.model.tuned.firmware import program
from vibzip.model.tuned.setup import Setup, region_bits


@lru_cache(maxsize=1)
def _firmware(operations: tuple[Operation, ...], words: tuple[int, ...]) -> Program:
    """All the encoders of a core have the same."""
    return compile_program(program.main, operations, words)


class TunedEncoder(wiring.Component):
    """Samples, channel fastest, to the packet bodies of `node.run`, with the ports of `Encoder`.

    `busy` is low only between segments, and `notes` and `load` may be used only then, but for the
    budget, as `Selector` loads it. `load` takes any setup that the geometry `holds`. Reset starts a
    stream, and keeps the loaded parameters.

    One operation runs at a time, so samples are taken a frame at a time, with pauses between. The
    cycles depend on the signal; `sizing.tuned_cycles` has them for vibration. Three bulk buffers.

    If it `borrows` its transform, it has the two ports of `Transformer` for that. A node that
    needs the `skips` of a `framer` brings its own.
    """

    def __init__(
        self, setup: Setup, size: Size, framer: Framer | None = None, *, borrows: bool = False
    ) -> None:
        self._setup, self._size, self._borrows = setup, size, borrows
        self._framer = framer or Framer(size.channels, in_ram=size.crcs_in_ram)
        self._region_bits = region_bits(setup.geometry)
        self.operations = program.OPERATIONS + Logarithms.OPERATIONS * size.roomy
        self.controller = Controller(_firmware(self.operations, tuple(first_words(setup).tolist())))
        super().__init__(encoder_ports(size.channels) | (BORROWING_PORTS if borrows else {}))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        setup, size, bits = self._setup, self._size, self._region_bits
        model, tuning = setup.model, setup.tuning
        ring_words, words = tuned_memories(setup.geometry, size.channels)
        m.submodules.intake = intake = Intake(ring_words, bits, size.channels)
        m.submodules.sweeper = sweeper = Sweeper(words, bits)
        m.submodules.energy = energy = Energy()
        m.submodules.transformer = transformer = Transformer(
            model, size, words, bits, borrows=self._borrows
        )
        m.submodules.trellis = trellis = Trellis(model.states, model.priors[tuning], words, bits)
        m.submodules.coder = coder = RangeCoder(model.tables[tuning], roomy=size.roomy)
        m.submodules.framer = framer = self._framer
        units = [intake, sweeper, energy, transformer, trellis, coder]
        if size.roomy:
            m.submodules.logarithms = logarithms = Logarithms()
            units.append(logarithms)
        if self._borrows:
            wiring.connect(m, transformer.folded, wiring.flipped(self.folded))
            wiring.connect(m, wiring.flipped(self.transformed), transformer.transformed)

        configured = self._control(m, units)
        for unit in (intake, sweeper, transformer, trellis):
            m.d.comb += unit.lengths.eq(configured)
        for unit in (transformer, trellis, coder):
            wiring.connect(m, wiring.flipped(self.load), unit.load)
        ports = [sweeper.work, transformer.work, trellis.work]
        access = (any_of(getattr(p, name) for p in ports) for name in ("address", "data", "write"))
        word = single_port(m, platform, words, *access)
        m.d.comb += [port.word.eq(word) for port in ports]

        framer.serve(m, self, raw=self.raw)
        wiring.connect(m, framer.samples, intake.i)
        m.d.comb += [intake.reads.eq(sweeper.reads), sweeper.levelled.eq(intake.levelled)]
        m.d.comb += [energy.value.eq(sweeper.value), energy.counts.eq(sweeper.counts)]
        m.d.comb += sweeper.squaring.eq(energy.squaring)
        chain(m, trellis, coder)
        m.d.comb += [trellis.cost.eq(coder.cost), trellis.coding.eq(coder.coding)]
        wiring.connect(m, coder.o, framer.pieces)

        length = framer.length
        closes = coder.o.valid & coder.o.payload.closes
        m.d.sync += length.valid.eq(closes | length.valid & ~fires(length))
        m.d.comb += [
            length.payload.eq(intake.received),
            intake.closing.eq(length.valid),
            intake.last_channel.eq(self.last_channel),
            self.busy.eq(~intake.waiting | framer.busy),
        ]
        return m

    def _control(self, m: Module, units: list[Unit]) -> Any:
        """Put the firmware in command of the units. Returns what its `configure` sets."""
        m.submodules.controller = controller = self.controller
        m.d.comb += [
            controller.load.valid.eq(writes_to(self.load, Table.SETTINGS)),
            controller.load.payload.row.eq(self.load.payload.row),
            controller.load.payload.word.eq(self.load.payload.word),
        ]
        starts = dict(zip(self.operations, controller.start, strict=True))
        configures = starts.pop(frames.configure)
        for unit in units:
            m.d.comb += unit.start.eq(Cat(starts.pop(operation) for operation in unit.OPERATIONS))
            m.d.comb += unit.argument.eq(controller.argument)
        assert not starts, "an operation has no unit"
        m.d.comb += controller.done.eq(configures | any_of(unit.done for unit in units))
        m.d.comb += controller.result.eq(any_of(unit.result for unit in units))

        block_bits, frame_bits = (Signal(4, reset_less=True) for _ in range(2))
        with m.If(configures):
            m.d.sync += Cat(block_bits, frame_bits).eq(controller.argument)
        geometry = self._setup.geometry
        longest_block = geometry.block.bit_length() - 1
        if geometry.transform == Transform.FOLDED:
            block_bits = Const(longest_block, 4)
        configured = Signal(lengths(self._region_bits))
        m.d.comb += [
            configured.block_bits.eq(block_bits),
            configured.block.eq(_mask(m, block_bits, longest_block)),
            configured.frame.eq(_mask(m, frame_bits, self._region_bits)),
        ]
        return configured


def _mask(m: Module, bits: Any, most: int) -> Any:
    """2^bits - 1, a cycle later."""
    optional = Signal(most - SHORTEST_BITS, reset_less=True)
    m.d.sync += optional.eq(Cat(~at_most(bits, place) for place in range(SHORTEST_BITS, most)))
    return Cat(Const(-1, SHORTEST_BITS), optional)
