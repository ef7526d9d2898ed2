"""A matrix product on the DSP blocks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from amaranth import Module, Mux, Signal, signed

from vibzip.hdl.dsp.systolic import Sweep, SystolicArray
from vibzip.hdl.lib.logic import count, register
from vibzip.hdl.lib.memory import ram
from vibzip.hdl.lib.multiplier import multiply_add
from vibzip.hdl.lib.streams import writes_to
from vibzip.model.dsp.fixed import WEIGHT_BITS
from vibzip.model.stream.parameters import Table


class MacArray(SystolicArray):
    """Each lane is one DSP block, with its own RAM for every `lanes`-th column of `weights`.

    `load` takes the weights whole, column by column, and starts again after any other table.
    """

    def __init__(
        self,
        weights: np.ndarray,
        biases: np.ndarray,
        shift: int,
        lanes: int,
        weight_bits: int = WEIGHT_BITS,
        shifts: Sequence[int] = (),
    ) -> None:
        super().__init__(weights.shape[1], biases, shift, lanes, shifts)
        self._weights, self._depth = weights, self._passes * self._rows
        self._shape = signed(weight_bits)

    def _chain(self, m: Module, samples: list[Signal], sweep: Sweep, total: Any) -> Any:
        address, take = Signal(range(self._depth)), sweep.beginning
        with m.If(sweep.active):
            count(m, address, self._depth - 1)
        chosen, place, word = self._deal(m)
        for lane, sample in enumerate(samples):
            own = self._weights[:, lane :: self._lanes].T.ravel().tolist()
            m.submodules[f"weights_{lane}"] = weights = ram(self._shape, self._depth, own)
            write, read = weights.write_port(), weights.read_port()
            m.d.comb += [write.en.eq(chosen[lane]), write.addr.eq(place), write.data.eq(word)]
            m.d.comb += read.addr.eq(address)
            address, take = register(m, address), register(m, take)
            total = multiply_add(m, f"lane_{lane}", sample, read.data, total, take)
        return total

    def _deal(self, m: Module) -> tuple[Any, Any, Any]:
        """A loaded weight's lane (one-hot), its address there, and the weight itself."""
        valid = register(m, writes_to(self.load, Table.WEIGHTS))
        lanes, row = Signal(self._lanes, init=1), Signal(range(self._rows))
        place, pass_start = Signal(range(self._depth)), Signal(range(self._depth))
        with m.If(valid):
            count(m, row, self._rows - 1)
            m.d.sync += place.eq(place + 1)
            with m.If(row == self._rows - 1):
                m.d.sync += lanes.eq(lanes.rotate_left(1))
                with m.If(lanes[-1]):
                    m.d.sync += pass_start.eq(pass_start + self._rows)
                with m.Else():
                    m.d.sync += place.eq(pass_start)
        with m.If(register(m, self.load.valid & (self.load.payload.table != Table.WEIGHTS))):
            m.d.sync += [lanes.eq(1), row.eq(0), place.eq(0), pass_start.eq(0)]
        return Mux(valid, lanes, 0), place, register(m, self.load.payload.word)
