"""The trellis's two passes over a frame."""

from typing import Any

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib.wiring import In
from amaranth.utils import exact_log2

from vibzip.hdl.lib.logic import lookup, select
from vibzip.hdl.lib.memory import ram
from vibzip.hdl.lib.multiplier import multiply_add
from vibzip.hdl.lib.streams import PARAMETER, sink, source
from vibzip.hdl.tuned.contexts import Contexts
from vibzip.hdl.tuned.ladder import LEVEL, LEVEL_BITS
from vibzip.hdl.tuned.paths import Paths, successors
from vibzip.hdl.tuned.unit import Unit, absolute, length_of, lengths, work_port
from vibzip.model.dsp.fixed import WORD_BITS
from vibzip.model.format1.layout import COST_BITS, MAGNITUDE_BITS, MEAN_BITS, STEP_BITS
from vibzip.model.stream.parameters import PRIOR_PAGES, Table
from vibzip.model.tuned import trellis
from vibzip.model.tuned.machine import COEFFICIENTS, ERRORS, SCALES
from vibzip.model.tuned.trellis import DISTORTIONS, FRACTION_BITS, HABITS_PLACE

_STEPS = 12


class Trellis(Unit):
    """Gives the levels of `choose` to the range coder on `o`, and waits while that is `coding`.

    A coefficient passes through these steps, and several are under way at once:

        step  search, one every 4 cycles            choose, one every 6 cycles, or 7 with PACK
        0-2   read it, its scale and its history    the same
        3                                           read the parities
        4     blend the context                     the same
        5     show four candidates on `o` in turn   write the error, and wait for `o`
        6     add each one's `cost` in turn         work out the new history
        7     follow the neighbours                 the same
        10    select the paths
        11    write the parities                    write the history

    One DSP. `prior` is built in, in block RAM, and `load` replaces it.
    """

    OPERATIONS = (trellis.search, trellis.choose)

    def __init__(self, states: int, prior: np.ndarray, words: int, region_bits: int) -> None:
        self._states, self._prior, self._region_bits = states, prior, region_bits
        super().__init__(
            {
                "lengths": In(lengths(region_bits)),
                "work": work_port(words),
                "load": sink(PARAMETER, always_ready=True),
                "o": source(LEVEL),
                "cost": In(COST_BITS),
                "coding": In(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.contexts = contexts = Contexts()
        m.submodules.paths = paths = Paths(self._states)
        work, plan, out = self.work, self.argument, self.o.payload
        begins = self.starts(*self.OPERATIONS)
        searching, choosing = self.performs(m, trellis.search), self.performs(m, trellis.choose)
        packing = choosing & (plan & trellis.PACK).any()
        step, index = self._schedule(m, begins, searching, packing)
        m.d.comb += self.done.eq((searching | choosing) & ~step.any() & ~self.coding)

        # The DSP keeps the scale, so its product stands until the next coefficient's step 5.
        size = Signal(WORD_BITS, reset_less=True)
        with m.If(step[1]):
            m.d.sync += [size.eq(absolute(work.word)), out.negative.eq(work.word[-1])]
        exact = multiply_add(m, "scaler", work.word, size, 0, step[2])
        whole = exact[STEP_BITS:][: LEVEL_BITS + 1]

        state, chosen = Signal(range(self._states)), Signal()
        with m.If(step[4]):
            m.d.sync += chosen.eq(work.word[: self._states].bit_select(state, 1))
        with m.If(begins):
            m.d.sync += state.eq(0)
        with m.Elif(step[5] & (~packing | self.o.ready)):
            entries = [each for pair in successors(self._states) for each in pair]
            m.d.sync += state.eq(lookup(m, Cat(chosen, state), entries, len(state)))
        odd = Mux(searching, step[7] | step[8], state[0])
        parity = Mux(searching, step[6] | step[8], chosen)

        # `trellis.candidate` as one sum. An error is under two steps, so two bits give its top.
        level = Cat(parity, (whole + Cat(odd, ~parity))[2:][: LEVEL_BITS - 1])
        lowered = odd & (parity | whole.any())
        steps = (Cat(0, level[:MAGNITUDE_BITS]) - lowered)[: MAGNITUDE_BITS + 1]
        error = Cat(exact[1:STEP_BITS], (whole - Cat(lowered, parity ^ lowered))[:2])
        m.d.comb += [self.o.valid.eq(step[5] & packing), out.level.eq(level), out.odd.eq(odd)]
        m.d.comb += out.context.eq(contexts.context)

        distortion = Signal(range(DISTORTIONS.max() + 1), reset_less=True)
        with m.If(searching):
            eighths = error[-FRACTION_BITS - 2 :]
            m.d.sync += distortion.eq(lookup(m, eighths, DISTORTIONS.tolist(), len(distortion)))
        m.d.comb += [paths.clears.eq(begins), paths.takes.eq(searching), paths.selects.eq(step[10])]
        m.d.comb += paths.branch.eq(distortion + self.cost)

        with m.If(step[5]):
            too_many = steps[-1] | level[MAGNITUDE_BITS:].any()
            large = Mux(searching, whole[MAGNITUDE_BITS:].any(), too_many)
            m.d.sync += contexts.magnitude.eq(Mux(large, -1, Mux(searching, whole, steps)))
        m.d.comb += [contexts.clears.eq(begins), contexts.blends.eq(step[4])]
        m.d.comb += [contexts.follows.eq(step[7]), contexts.learns.eq(step[6] & choosing)]
        m.d.comb += Cat(contexts.blend, contexts.shift).eq(plan[HABITS_PLACE:])

        # Search runs backward. By step 11, the reading is one coefficient further on, or two.
        block, frame = self.lengths.block, self.lengths.frame
        learns, notes = step[11] & choosing, step[11] & searching
        place = (index - Cat(learns, notes))[: len(index)] ^ searching.replicate(len(index))
        rewritten = choosing & (index & ~block).any()
        prior = self._read_prior(m, place & block)
        with m.If(step[3]):
            from_prior = (plan & trellis.FROM_PRIOR).any() & ~rewritten
            m.d.sync += contexts.history.eq(Mux(from_prior, prior, work.word))

        errs, historic = step[5] & choosing, step[2] | learns
        bank = plan[:HABITS_PLACE] ^ Mux(rewritten | learns, length_of(block), 0)
        region = select((step[0], COEFFICIENTS), (step[1], SCALES), (errs, ERRORS))
        by_frame = step[0] | errs | notes | step[3] & choosing
        mask = select((by_frame, frame), (step[1] | historic, block))
        m.d.comb += [
            work.address.eq(Cat(place & mask, region) | Mux(historic, bank, 0)),
            work.write.eq(errs | step[11]),
            work.data.eq(select((errs, error), (learns, contexts.later), (notes, paths.parities))),
        ]
        return m

    def _schedule(self, m: Module, begins: Any, searching: Any, packing: Any) -> tuple[Any, Any]:
        """A bit for each step that a coefficient is in, and how many have been read."""
        step, index = Signal(_STEPS), Signal(self._region_bits, reset_less=True)
        waits = step[5] & packing & ~self.o.ready
        read = Mux(searching, step[3], Mux(packing, step[6], step[5]))
        m.d.sync += step.eq(Cat(begins | read & (index != self.lengths.frame), step))
        m.d.sync += step[5].eq(step[4] | waits)
        m.d.sync += step[6].eq(step[5] & ~waits & (searching | packing))
        with m.If(begins):
            m.d.sync += index.eq(0)
        with m.Elif(read | step[11] & searching):
            m.d.sync += index.eq(index + 1)
        return step, index

    def _read_prior(self, m: Module, place: Any) -> Any:
        m.submodules.prior = prior = ram(MEAN_BITS, len(self._prior), self._prior.tolist())
        read, write, load = prior.read_port(), prior.write_port(), self.load.payload
        page_bits = exact_log2(PRIOR_PAGES)
        ours = load.table[page_bits:] == Const(Table.PRIOR.value >> page_bits)
        m.d.comb += [write.en.eq(self.load.valid & ours), write.data.eq(load.word)]
        m.d.comb += [write.addr.eq(Cat(load.row, load.table)), read.addr.eq(place)]
        return read.data
