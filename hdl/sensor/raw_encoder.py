"""An encoder with no codec but `raw`."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring

from vibzip.hdl.link.framer import Framer, encoder_ports


class RawEncoder(wiring.Component):
    """`framer` alone, with the ports of `Encoder`. It ignores `raw` and `load`."""

    def __init__(self, channels: int, framer: Framer) -> None:
        self._framer = framer
        super().__init__(encoder_ports(channels))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.framer = framer = self._framer
        framer.serve(m, self, raw=1)
        m.d.comb += self.busy.eq(framer.busy)
        return m
