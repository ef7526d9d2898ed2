"""The range coder."""

from typing import Any

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import fifo, wiring
from amaranth.lib.wiring import Out

from vibzip.hdl.lib.logic import select
from vibzip.hdl.lib.multiplier import LATENCY, multiply_add
from vibzip.hdl.lib.streams import PARAMETER, PIECE, sink, source
from vibzip.hdl.tuned.ladder import LEVEL, Ladder
from vibzip.hdl.tuned.unit import Unit
from vibzip.model.format1.layout import COST_BITS, PROBABILITY_BITS
from vibzip.model.tuned import range_coder
from vibzip.model.tuned.range_coder import CLOSES, LOW_BITS, MUTED, RANGE_BITS

_QUEUE = 16
PRODUCED_BITS = 17
"""The longest frame, at the 32 bytes that no level reaches, and what is sent before it."""


class RangeCoder(Unit):
    """Codes the levels on `i` as `range_coder.put_level` does. Each byte is a turn on `o`.

    It is `coding` until all that it was given has left, and takes an operation only after that.
    `table`, `load` and `cost` are the `Ladder`'s.

    Three cycles a rung, one a plain bit, and one for each bit and byte that leaves. One DSP.
    A `roomy` one takes two a rung, and queues levels, so that short ones make up for long ones.
    """

    OPERATIONS = (
        *(range_coder.route, range_coder.emit, range_coder.produced, range_coder.put),
        *(range_coder.swap_low, range_coder.swap_range),
    )

    def __init__(self, table: np.ndarray, *, roomy: bool = False) -> None:
        self._table, self._roomy = table, roomy
        super().__init__(
            {
                "i": sink(LEVEL),
                "o": source(PIECE),
                "cost": Out(COST_BITS),
                "coding": Out(1),
                "load": sink(PARAMETER, always_ready=True),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.ladder = ladder = Ladder(self._table)
        queued = self._feed(m, ladder.i)
        wiring.connect(m, wiring.flipped(self.load), ladder.load)
        m.d.comb += self.cost.eq(ladder.cost)
        low, span, held, left = (
            Signal(bits, reset_less=True, name=name)
            for name, bits in (("low", LOW_BITS), ("span", RANGE_BITS), ("held", 8), ("left", 4))
        )

        # Only a decision starts the shifting: between frames the registers may hold anything.
        holding, bit, even, settling = Signal(), Signal(), Signal(), Signal()
        settled, changed = span[-1] & left.any(), Signal(LATENCY - 1 - self._roomy)
        decides = holding & settled & (even | ~changed.any())
        shifts = settling & left.any() & ~span[-1]
        finishes = settling & ~left.any() & ~self.o.valid
        m.d.sync += settling.eq(decides | settling & ~settled)

        takes, puts, offered = ~holding | decides, self.starts(range_coder.put), ladder.o.payload
        m.d.comb += ladder.o.ready.eq(takes)
        with m.If(takes):
            m.d.sync += [holding.eq(ladder.o.valid | puts), even.eq(offered.even | puts)]
            m.d.sync += bit.eq(Mux(puts, self.argument[0], offered.bit))

        # The DSP keeps the probability, and takes each range as the register does. Its product is
        # right once neither has changed for its latency.
        swaps_low, swaps_range = map(self.starts, (range_coder.swap_low, range_coder.swap_range))
        next_span = Signal.like(span)
        addend = None if self._roomy else 0
        share = multiply_add(m, "sharer", offered.probability, next_span[1:], addend, takes)
        upper = Mux(even, span[1:], share[PROBABILITY_BITS - 1 :][:RANGE_BITS])
        lower = (span - upper)[:RANGE_BITS]
        moved = Mux(swaps_range, self.argument[8:], Mux(shifts, span << 1, span))
        m.d.comb += next_span.eq(Mux(decides, Mux(bit, upper, lower), moved))
        m.d.sync += [span.eq(next_span), changed.eq(Cat(takes | shifts, changed))]

        carry = low[-1] & ~held.all()
        byte = (held + carry)[:8]
        with m.If(decides & bit):
            m.d.sync += low.eq(low + lower)
        with m.If(shifts):
            m.d.sync += [low.eq(low << 1), left.eq(left - 1)]
        with m.If(finishes):
            full = byte.all()
            m.d.sync += [low[RANGE_BITS + 1 :].eq(0), low[RANGE_BITS].eq(low[RANGE_BITS] & full)]
            m.d.sync += held.eq(Mux(full, Cat(low[-8:-1], low[-1] & ~carry), low[-9:-1]))
            m.d.sync += left.eq(Mux(full, 7, 8))
        with m.If(swaps_low):
            m.d.sync += Cat(low, left).eq(self.argument)
        with m.If(swaps_range):
            m.d.sync += held.eq(self.argument)

        produced = self._send(m, finishes, byte)
        asked = self.starts(range_coder.produced)
        waits = self.performs(m, range_coder.put) | self.performs(m, range_coder.emit)
        at_once = self.starts(range_coder.route) | asked | swaps_low | swaps_range
        swapped = (swaps_low, Cat(low, left)), (swaps_range, Cat(held, span))
        m.d.comb += [
            self.coding.eq(queued | ~ladder.i.ready | holding | settling | self.o.valid),
            self.done.eq(at_once | waits & ~self.coding),
            self.result.eq(select((asked, produced), *swapped)),
        ]
        return m

    def _feed(self, m: Module, ladder: Any) -> Any:
        """Returns whether levels are queued. While none is, the ladder sees what stands on `i`."""
        if not self._roomy:
            wiring.connect(m, wiring.flipped(self.i), ladder)
            return 0
        m.submodules.queue = queue = fifo.SyncFIFO(width=LEVEL.size, depth=_QUEUE)
        m.d.comb += [queue.w_en.eq(self.i.valid), queue.w_data.eq(self.i.payload)]
        m.d.comb += [self.i.ready.eq(queue.w_rdy), queue.r_en.eq(ladder.ready)]
        m.d.comb += ladder.valid.eq(queue.r_rdy)
        m.d.comb += ladder.payload.eq(Mux(queue.r_rdy, queue.r_data, self.i.payload))
        return queue.r_rdy

    def _send(self, m: Module, finishes: Any, byte: Any) -> Signal:
        """Returns the count of bytes."""
        out, emits = self.o.payload, self.starts(range_coder.emit)
        muted, produced = Signal(), Signal(PRODUCED_BITS)
        channel, data, closes = (Signal.like(f) for f in (out.channel, out.data, out.closes))
        m.d.comb += [out.channel.eq(channel), out.data.eq(data), out.closes.eq(closes)]
        m.d.comb += out.last.eq(Const(1))
        with m.If(self.starts(range_coder.route)):
            m.d.sync += [channel.eq(self.argument), muted.eq((self.argument & MUTED).any())]
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(finishes | emits):
            m.d.sync += [self.o.valid.eq(~muted), produced.eq(produced + 1)]
            m.d.sync += data.eq(Mux(emits, self.argument, byte))
            m.d.sync += closes.eq(emits & (self.argument & CLOSES).any())
        with m.If(self.starts(range_coder.produced)):
            m.d.sync += produced.eq(0)
        return produced
