"""The DCST, on engines that each run the butterfly network in place."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal
from amaranth.lib import data, memory, wiring

from vibzip.hdl.dsp.dcst_program import schedule
from vibzip.hdl.lib.logic import count, lookup, register
from vibzip.hdl.lib.memory import ram
from vibzip.hdl.lib.multiplier import multiply_add
from vibzip.hdl.lib.streams import WORD, SkidBuffer, fires, sink, source
from vibzip.model.dsp.dcst import COEFFICIENT_BITS, cos_sin, network
from vibzip.model.dsp.fixed import WORD_BITS

_SPACING = 4
"""A result can be read seven cycles after its operand was, and a butterfly takes two."""
_TURNAROUND_CYCLES = 5


class DcstEngine(wiring.Component):
    """o = DCST(i) for blocks of `size` words, as `dcst.transform`.

    Loads a block into a RAM, runs the butterflies from a program ROM, and reads the results out.
    A word is read and a word is written every cycle, so a butterfly takes two, on two multipliers.
    Nothing wraps while the block's Euclidean norm is a little under 2^15, as it is after tanh.

    For 64 points: 375 butterflies, 883 cycles a block, 2 DSPs, 4 block RAMs on iCE40.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._butterflies = schedule(size, _SPACING)
        self._angles = sorted({butterfly.angle for butterfly in self._butterflies})
        self.cycles_per_block = 2 * len(self._butterflies) + 2 * size + _TURNAROUND_CYCLES
        super().__init__({"i": sink(WORD), "o": source(WORD)})

    def _program(self) -> memory.Memory:
        """Butterflies, then the outputs in pairs, whose `angle` holds their two signs."""
        address = range(self._size)
        shape = data.StructLayout({"a": address, "b": address, "angle": range(len(self._angles))})
        steps = [(a, b, self._angles.index(angle)) for a, b, angle in self._butterflies]
        outputs = network(self._size).outputs
        for x, y in zip(outputs[::2], outputs[1::2], strict=True):
            steps.append((x.address, y.address, (x.sign < 0) | (y.sign < 0) << 1))
        init = [dict(zip(("a", "b", "angle"), step, strict=True)) for step in steps]
        return memory.Memory(shape=shape, depth=len(init), init=init)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.program = program = self._program()
        m.submodules.work = work = ram(WORD, self._size)
        step, read, write = program.read_port(), work.read_port(), work.write_port()

        # Only the read-out can be held up: no butterfly is ahead of a word that waits at `o`.
        advance = Signal()
        m.d.comb += [advance.eq(~self.o.valid | self.o.ready), step.en.eq(advance)]
        m.d.comb += read.en.eq(advance)

        counter = Signal(range(2 * program.depth))
        computing, unloading = Signal(), Signal()
        m.d.comb += step.addr.eq(counter[1:])
        with m.If(advance):
            m.d.sync += counter.eq(Mux(computing | unloading, counter + 1, 0))
            with m.If(register(m, counter == 2 * len(self._butterflies) - 2, reset=True)):
                m.d.sync += [computing.eq(0), unloading.eq(1)]
            with m.If(register(m, counter == 2 * program.depth - 2, reset=True)):
                m.d.sync += unloading.eq(0)

            second = register(m, counter[0])
            address = register(m, Mux(second, step.data.b, step.data.a))
            angle = register(m, step.data.angle)
            negate = register(m, step.data.angle.bit_select(second, 1), 3)
            second = register(m, second)
            word = register(m, read.data)
            offered = register(m, unloading, 4, reset=True)
            m.d.sync += self.o.valid.eq(offered)
            m.d.sync += self.o.payload.eq((word ^ negate.replicate(WORD_BITS)) + negate)
        m.d.comb += read.addr.eq(address)

        loading, index = Signal(init=1), Signal(range(self._size))
        m.d.comb += self.i.ready.eq(loading)
        with m.If(fires(self.i)):
            count(m, index, self._size - 1)
            with m.If(index == self._size - 1):
                m.d.sync += [loading.eq(0), computing.eq(1)]
        with m.If(fires(self.o) & ~offered):
            m.d.sync += loading.eq(1)

        result = self._butterfly(m, read.data, angle, second)
        m.d.comb += [
            write.en.eq(register(m, fires(self.i) | register(m, computing, 7, reset=True))),
            write.addr.eq(register(m, Mux(loading, index, register(m, address, 5)))),
            write.data.eq(register(m, Mux(loading, self.i.payload, result))),
        ]
        return m

    def _butterfly(self, m: Module, word: Any, angle: Any, second: Any) -> Any:
        """The two results, one a cycle, from the two operands, which arrive one a cycle.

        `angle` and `second` are a cycle ahead of `word`, and the result is four behind it. The
        multiplier for b works a cycle after that for a, and adds to its sum.
        """
        pairs = [cos_sin(angle, self._size) for angle in self._angles]
        for_a = [value for cos, sin in pairs for value in (cos, sin)]
        for_b = [value for cos, sin in pairs for value in (sin, -cos)]
        index, takes_b = Cat(second, angle), register(m, second)
        first_factor = register(m, lookup(m, index, for_a, WORD))
        second_factor = register(m, lookup(m, register(m, index), for_b, WORD))
        half = 1 << COEFFICIENT_BITS - 1
        partial = multiply_add(m, "times_a", word, first_factor, half, ~takes_b)
        total = multiply_add(m, "times_b", word, second_factor, partial, takes_b)
        return total[COEFFICIENT_BITS:][:WORD_BITS]


class Dcst(wiring.Component):
    """Deals blocks to `engines` engines in turn, and collects them in the same order."""

    def __init__(self, size: int, engines: int) -> None:
        self._size = size
        self._engines = [DcstEngine(size) for _ in range(engines)]
        self.cycles_per_block = self._engines[0].cycles_per_block / engines
        super().__init__({"i": sink(WORD), "o": source(WORD)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        for number, engine in enumerate(self._engines):
            m.submodules[f"engine_{number}"] = engine
        if len(self._engines) == 1:
            wiring.connect(m, wiring.flipped(self.i), self._engines[0].i)
            wiring.connect(m, self._engines[0].o, wiring.flipped(self.o))
            return m

        m.submodules.skid = skid = SkidBuffer(WORD)
        wiring.connect(m, skid.o, wiring.flipped(self.o))
        loading, unloading = self._turn(m, self.i), self._turn(m, skid.i)
        for number, engine in enumerate(self._engines):
            m.d.comb += [
                engine.i.payload.eq(self.i.payload),
                engine.i.valid.eq(self.i.valid & (loading == number)),
                engine.o.ready.eq(skid.i.ready & (unloading == number)),
            ]
        m.d.comb += [
            self.i.ready.eq(Array(engine.i.ready for engine in self._engines)[loading]),
            skid.i.valid.eq(Array(engine.o.valid for engine in self._engines)[unloading]),
            skid.i.payload.eq(Array(engine.o.payload for engine in self._engines)[unloading]),
        ]
        return m

    def _turn(self, m: Module, port: Any) -> Signal:
        """The engine whose block is passing through `port`."""
        index, turn = Signal(range(self._size)), Signal(range(len(self._engines)))
        with m.If(fires(port)):
            count(m, index, self._size - 1)
            with m.If(index == self._size - 1):
                count(m, turn, len(self._engines) - 1)
        return turn
