"""The inner loops, without the buffers and control around them. None of them can stall."""

from collections.abc import Sequence
from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import data, memory, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from vibzip.hdl.lib.logic import register
from vibzip.hdl.lib.multiplier import SUM, _mult18x18d, multiply_add

CONTEXTS, SYMBOLS = 19, 16
WORD_BITS = 16
"""The bit packer's output word, and so the most that one cycle may add to it."""
BRANCHES = (((0, 0), (1, 2)), ((2, 3), (3, 1)), ((0, 2), (1, 0)), ((2, 1), (3, 3)))
"""The two branches into each trellis state: (previous state, reconstruction point mod 4)."""
BARRED = 384
"""The first metric of states 1 to 3. It exceeds two branch metrics, so paths start in state 0."""
_METRIC_BITS = 11
"""Path metrics wrap. Two that are compared differ by less than 2 · BARRED."""


def _rom(m: Module, bits: int, entries: Sequence[int], address: Any) -> Any:
    """The entry at `address`, a cycle later."""
    m.submodules += (rom := memory.Memory(shape=bits, depth=len(entries), init=entries))
    port = rom.read_port()
    m.d.comb += port.addr.eq(address)
    return port.data


class TansEncoder(wiring.Component):
    """Encode a symbol a cycle with tANS, and pack the bits into words from the lowest bit up.

    `ways` interleaved states, 2 or 4, take turns and start at 0. Each cycle appends the `raw_bits`
    bits of `raw`, and then the state's bits if `coded`; an escape takes an extra round of cycles
    that are not. `spreads` gives the symbol of each state of each table, counting states from 0.
    """

    def __init__(self, spreads: Sequence[Sequence[int]], ways: int) -> None:
        self._spreads, self._ways, self._bits = spreads, ways, exact_log2(len(spreads[0]))
        raw = WORD_BITS - self._bits
        ports = {"coded": In(1), "table": In(range(len(spreads))), "symbol": In(range(SYMBOLS))}
        ports |= {"raw": In(raw), "raw_bits": In(range(raw + 1))}
        super().__init__({**ports, "word": Out(WORD_BITS), "valid": Out(1)})

    def _tables(self) -> tuple[list[int], list[int]]:
        """Cat(delta_state, delta_bits) for each symbol, and the next states sorted by symbol."""
        deltas, following, bits, size = [], [], self._bits, 1 << self._bits
        for spread in self._spreads:
            following += sorted(range(size), key=spread.__getitem__)
            for symbol in range(SYMBOLS):
                count, start = spread.count(symbol), sum(other < symbol for other in spread)
                most = bits + 1 - count.bit_length()
                delta_bits = (most << bits) + size - (count << most)
                deltas.append(delta_bits << bits | (start - count) % size)
        return deltas, following

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bits, (deltas, following) = self._bits, self._tables()
        delta = register(m, _rom(m, max(deltas).bit_length(), deltas, Cat(self.symbol, self.table)))

        # The loop's first cycle finds how many bits leave, and its second addresses the next state.
        # Four ways leave time for a register on either side of the table.
        state, spare = Signal(bits), self._ways // 2 - 1
        leaving = register(m, (state + delta[bits:])[bits:][: bits.bit_length()])
        old, coded = register(m, state), register(m, self.coded, 3, reset=True)
        index = ((Cat(old, 1) >> leaving) + register(m, delta[:bits]))[:bits]
        new = _rom(m, bits, following, register(m, Cat(index, register(m, self.table, 3)), spare))
        stepped, same = (register(m, each, 1 + spare, reset=True) for each in (coded, old))
        m.d.comb += state.eq(register(m, Mux(stepped, new, same), spare))

        count = Mux(coded, leaving, 0)
        low_bits = register(m, Cat(old[place] & (count > place) for place in range(bits)))
        raw, raw_bits = register(m, self.raw, 4), register(m, self.raw_bits, 4)
        code = register(m, (low_bits << raw_bits | raw)[:WORD_BITS])
        length = register(m, register(m, count) + raw_bits)

        fill, pending = Signal(range(WORD_BITS)), Signal(WORD_BITS)
        filled = fill + length
        full = register(m, filled[len(fill)], reset=True)
        merged = pending | register(m, code << fill)
        m.d.sync += [fill.eq(filled), pending.eq(Mux(full, merged[WORD_BITS:], merged))]
        m.d.sync += [self.word.eq(merged), self.valid.eq(full)]
        return m


class AddCompareSelect(wiring.Component):
    """Take a Viterbi step a cycle, on each of `ways` interleaved 4-state trellises in turn.

    `value` is a magnitude in steps, with 6 fraction bits. Its candidates are the four integers
    from floor(value) - 1, with 0 in place of -1. A branch metric is 32 · error² plus
    costs[context][min(floor(value), 15)][candidate mod 4]. `first` marks a trellis's first value.
    Bit s of `decisions` says which of BRANCHES[s] survives, LATENCY cycles later.
    """

    LATENCY = 5

    def __init__(self, costs: Sequence[Sequence[Sequence[int]]], ways: int) -> None:
        self._costs, self._ways = costs, ways
        ports = {"value": In(22), "context": In(range(len(costs))), "first": In(1)}
        super().__init__({**ports, "decisions": Out(4)})

    def _branch_metrics(self, m: Module) -> list[Any]:
        """For each candidate mod 4, three cycles after `value`."""
        whole = self.value[6:]
        rows = [row for table in self._costs for row in table]
        entries = [sum(cost << 5 * place for place, cost in enumerate(row)) for row in rows]
        address = Cat(Mux(whole[4:].any(), 15, whole[:4]), self.context)
        costs = register(m, _rom(m, 20, entries, address))
        # With the fraction f in 64ths, candidate floor + j has 32 · error² = 32j² - jf + f²/128.
        # The last term is common to all four, so a constant replaces it and nothing is squared.
        f, zero = self.value[:6], Const(32, 8)
        by_offset = zero, 64 - f, 160 - (f << 1), Mux(whole.any(), 64 + f, zero)
        errors = Array(register(m, error[:8]) for error in by_offset)
        floor = register(m, whole[:2])
        turned = [register(m, errors[(point - floor)[:2]][:8]) for point in range(4)]
        return [register(m, (e + costs.word_select(i, 5))[:8]) for i, e in enumerate(turned)]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        branch, first = self._branch_metrics(m), register(m, self.first, 2)
        path = [Signal(_METRIC_BITS, reset_less=True) for _ in BRANCHES]
        for state, branches in enumerate(BRANCHES):
            a, b = (register(m, (path[s] + branch[p])[:_METRIC_BITS]) for s, p in branches)
            second = (b - a)[_METRIC_BITS - 1]
            # The loop has three registers of its own. The other ways only add delay.
            best = register(m, Mux(second, b, a), self._ways - 2)
            m.d.sync += path[state].eq(Mux(first, BARRED if state else 0, best))
            m.d.sync += self.decisions[state].eq(second)
        return m


class SerialButterfly(wiring.Component):
    """A radix-2 butterfly on 20-bit data in four cycles, with two 16 × 16 multipliers.

    t = (b · w) >> 15, floored once for each part; the results are (a + t + 1) >> 1 and
    (a - t) >> 1. Counting from `phase` 0, `factor` is w.re, w.im, -w.im, w.re in cycles 0 to 3.
    `word` is b.re, b.im in cycles 0 and 2, and a.re, a.im in 5 and 7. From cycle 7, `result` is
    the two results' real parts, then their imaginary parts.
    """

    def __init__(self) -> None:
        ports = {"phase": In(2), "word": In(signed(20)), "factor": In(signed(16))}
        super().__init__({**ports, "result": Out(signed(20))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        odd, sums = self.phase[0], []
        parts = {"low": (self.word[:4], 21), "high": (self.word[4:].as_signed(), SUM.width)}
        for name, (part, bits) in parts.items():
            addend = Signal(signed(bits), reset_less=True)
            total = multiply_add(m, name, part, self.factor, addend, take=~odd)[:bits].as_signed()
            m.d.sync += addend.eq(Mux(odd == self.phase[1], total, 0))
            sums.append(total)
        product = register(m, ((sums[0] >> 4) + sums[1])[11:31].as_signed())

        a, kept = (Signal(signed(20), reset_less=True) for _ in range(2))
        with m.If(odd):
            m.d.sync += a.eq(self.word)
        with m.If(self.phase != 0):
            m.d.sync += kept.eq(product)
        term = (Mux(self.phase == 2, product, kept) ^ odd.replicate(20))[:20]
        # a - t = a + ~t + 1, so both results carry one in, through a bit below the operands.
        m.d.sync += self.result.eq((Cat(1, a).as_signed() + Cat(1, term).as_signed()) >> 2)
        return m


class ParallelButterfly(wiring.Component):
    """The same butterfly on 24-bit data with t = (b · w) >> 17, one a cycle, on eight multipliers.

    Each port is a real and an imaginary part. `plus` and `minus` come LATENCY cycles after `b`
    and `w`, and one cycle after `a`.
    """

    LATENCY = 5

    def __init__(self) -> None:
        point, twiddle = data.ArrayLayout(signed(24), 2), data.ArrayLayout(signed(18), 2)
        ports = {"a": In(point), "b": In(point), "w": In(twiddle)}
        super().__init__({**ports, "plus": Out(point), "minus": Out(point)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()

        def multiply(x: Any, y: Any) -> Any:
            if platform is None:
                return register(m, x * y, 2)
            product = Signal(signed(len(x) + len(y)))
            m.submodules += _mult18x18d(x, y, product)
            return product

        def rotate(re: Any, im: Any) -> list[Any]:
            real = multiply(re, self.w[0]) - multiply(im, self.w[1])
            imaginary = multiply(re, self.w[1]) + multiply(im, self.w[0])
            return [register(m, real), register(m, imaginary)]

        low = rotate(*(Cat(part[:6], 0).as_signed() for part in self.b))
        high = rotate(*(part[6:].as_signed() for part in self.b))
        for part, a in enumerate(self.a):
            t = register(m, ((low[part] >> 6) + high[part])[11:35].as_signed())
            m.d.sync += self.plus[part].eq((a - ~t) >> 1)  # -~t = t + 1
            m.d.sync += self.minus[part].eq((a - t) >> 1)
        return m
