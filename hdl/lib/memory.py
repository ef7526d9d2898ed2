"""Memories: block RAM for tables, a FIFO for pipelines that cannot stall, and bulk buffers."""

from collections.abc import Iterable
from typing import Any

from amaranth import Cat, ClockSignal, Const, Instance, Module, Mux, Shape, Signal
from amaranth.lib import data, memory, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from vibzip.hdl.lib.logic import at_most, register
from vibzip.hdl.lib.streams import fires, sink, source
from vibzip.hdl.sizing.memories import SPRAM_WORDS

_SMALL_RING = 4
_SPRAM_BITS = 16


def ram(shape: Any, depth: int, init: Iterable[Any] = ()) -> memory.Memory:
    """A memory whose user never depends on what a read gives while that address is written."""
    return memory.Memory(shape=shape, depth=depth, init=init, attrs={"no_rw_check": 1})


def drain_ring(m: Module, ring: memory.Memory, limit: Signal, o: Any) -> Signal:
    """Stream a ring's words to `o`, up to the address `limit`. Returns the read pointer."""
    port, pointer = ring.read_port(), Signal.like(limit, name="read_pointer")
    m.d.comb += [port.addr.eq(pointer), port.en.eq(~o.valid | o.ready), o.payload.eq(port.data)]
    more, following = pointer != limit, pointer + 1
    if ring.depth > _SMALL_RING:
        # Wide comparisons are made a cycle ahead, for both of the places that the pointer may be.
        more, following = Signal(), Signal.like(limit, init=1)
        m.d.sync += more.eq(Mux(port.en & more, following != limit, pointer != limit))
        with m.If(port.en & more):
            m.d.sync += following.eq(following + 1)
    with m.If(port.en):
        m.d.sync += o.valid.eq(more)
        with m.If(more):
            m.d.sync += pointer.eq(following)
    return pointer


class RunOff(wiring.Component):
    """A FIFO at the end of a pipeline that cannot stall, as one through DSP blocks cannot.

    While `room` is high, the pipeline's start may pulse `reserve`, and may then push `burst` items
    at any later time. `room` is a register. `depth` is a power of two, at least twice `burst`.
    """

    def __init__(self, shape: Any, depth: int, burst: int = 1) -> None:
        self._shape, self._depth, self._burst = shape, depth, burst
        super().__init__(
            {
                "room": Out(1),
                "reserve": In(1),
                "i": sink(shape, always_ready=True),
                "o": source(shape),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.ring = ring = ram(self._shape, self._depth)
        write = ring.write_port()
        written, reserved = (Signal(exact_log2(self._depth) + 1) for _ in range(2))
        m.d.comb += [write.addr.eq(written), write.data.eq(self.i.payload)]
        m.d.comb += write.en.eq(self.i.valid)
        with m.If(self.i.valid):
            m.d.sync += written.eq(written + 1)
        with m.If(self.reserve):
            m.d.sync += reserved.eq(reserved + self._burst)
        read = drain_ring(m, ring, written, self.o)
        # `room` is a cycle old, so it keeps back a second burst for a reservation made meanwhile.
        owed = (reserved - read)[: len(read)]
        m.d.sync += self.room.eq(at_most(owed, self._depth - 2 * self._burst))
        return m


def single_port(m: Module, platform: Any, depth: int, address: Any, word: Any, writing: Any) -> Any:
    """Give `m` a bulk buffer, which has no initial contents: an SPRAM where the device has them.

    Returns the word that stood at `address` a cycle ago, unless that cycle was `writing`.
    """
    bits = len(word)
    if getattr(platform, "device", None) != "iCE40UP5K":
        m.submodules.storage = storage = ram(bits, depth)
        write, read = storage.write_port(), storage.read_port()
        m.d.comb += [write.addr.eq(address), write.data.eq(word), write.en.eq(writing)]
        m.d.comb += read.addr.eq(address)
        return read.data
    if bits > _SPRAM_BITS or depth > SPRAM_WORDS:
        raise ValueError(f"{depth} words of {bits} bits do not fit an SPRAM")
    result = Signal(_SPRAM_BITS)
    m.submodules.storage = Instance(
        "SB_SPRAM256KA",
        i_CLOCK=ClockSignal(),
        i_ADDRESS=address | Const(0, range(SPRAM_WORDS)),
        i_DATAIN=word | Const(0, _SPRAM_BITS),
        i_WREN=writing,
        i_MASKWREN=Const(0b1111, 4),
        i_CHIPSELECT=Const(1),
        i_STANDBY=Const(0),
        i_SLEEP=Const(0),
        i_POWEROFF=Const(1),  # active low
        o_DATAOUT=result,
    )
    return result[:bits]


class BufferRam(wiring.Component):
    """A `single_port` buffer behind streams.

    `write` and `read` take turns when both wait, and take effect in the order accepted. Each read's
    word comes out of `o` with the `tag` that it was requested with. One access a cycle; reads
    alone reach three in five.
    """

    def __init__(self, shape: Any, depth: int, tag_bits: int = 0) -> None:
        self._bits, self._depth = Shape.cast(shape).width, depth
        address = range(depth)
        super().__init__(
            {
                "write": sink(data.StructLayout({"word": shape, "address": address})),
                "read": sink(data.StructLayout({"address": address, "tag": tag_bits})),
                "o": source(data.StructLayout({"word": shape, "tag": tag_bits})),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.run_off = run_off = RunOff(self.o.payload.shape(), depth=_SMALL_RING)
        wiring.connect(m, run_off.o, wiring.flipped(self.o))

        # The turn is decided a cycle ahead, so that neither `ready` depends on the other's `valid`.
        readers_turn = Signal()
        m.d.comb += [
            self.read.ready.eq(readers_turn & run_off.room),
            self.write.ready.eq(~readers_turn),
            run_off.reserve.eq(fires(self.read)),
        ]
        yields = self.write.valid & (readers_turn | ~run_off.room)
        m.d.sync += readers_turn.eq(self.read.valid & ~yields)

        addresses = self.read.payload.address, self.write.payload.address
        address = register(m, Mux(readers_turn, *addresses))
        word = register(m, Cat(self.write.payload.word))
        writing = register(m, fires(self.write))
        stored = single_port(m, platform, self._depth, address, word, writing)
        m.d.comb += [
            run_off.i.valid.eq(register(m, fires(self.read), 2, reset=True)),
            run_off.i.payload.tag.eq(register(m, self.read.payload.tag, 2)),
            run_off.i.payload.word.eq(stored),
        ]
        return m
