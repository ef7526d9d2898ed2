"""Viterbi's add, compare and select, for all the trellis's states at once."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from vibzip.model.format1.layout import COST_BITS, successor
from vibzip.model.jit.native import plain
from vibzip.model.tuned.trellis import DISTORTIONS

DEAREST_BRANCH = int(DISTORTIONS.max()) + (1 << COST_BITS) - 1
_BRANCHES = 4


def successors(states: int) -> list[list[int]]:
    """Each state's, by parity. Plain Python spares the wait for numba."""
    return [[plain(successor)(states, state, p) for p in range(2)] for state in range(states)]


def metric_bits(states: int) -> int:
    """The width at which metrics may wrap, and still be compared by their difference's sign.

    Let every state reach every state in exactly `depth` steps. No branch costs less than 0, so no
    metric is below the least of those `depth` steps ahead; and each state can reach that one, so
    none is more than `depth` dearest branches above it. (Nearer the end, all paths are that short.)
    Two candidates then differ by at most one branch more.
    """
    reached, depth = [{state} for state in range(states)], 0
    while any(len(ends) < states for ends in reached):
        reached = [{s for end in ends for s in successors(states)[end]} for ends in reached]
        depth += 1
    return ((depth + 1) * DEAREST_BRANCH).bit_length() + 1


class Paths(wiring.Component):
    """The inner loop of `trellis.search`, which goes on from `clears`.

    Each cycle of `takes` shifts in a `branch`: the even quantiser's even and odd level, then the
    odd one's. `selects` uses the last four, and gives each state's best `parities` a cycle later.
    """

    def __init__(self, states: int) -> None:
        flags = {name: In(1) for name in ("clears", "takes", "selects")}
        super().__init__(
            {**flags, "branch": In(range(DEAREST_BRANCH + 1)), "parities": Out(states)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        states, bits = len(self.parities), metric_bits(len(self.parities))
        branches = [Signal.like(self.branch, reset_less=True) for _ in range(_BRANCHES)]
        with m.If(self.takes):
            m.d.sync += [
                a.eq(b) for a, b in zip(branches, [*branches[1:], self.branch], strict=True)
            ]

        metrics = [Signal(bits, reset_less=True, name=f"metric_{n}") for n in range(states)]
        for state, ahead in enumerate(successors(states)):
            if_even, if_odd = (
                (branches[2 * (state & 1) + parity] + metrics[ahead[parity]])[:bits]
                for parity in range(2)
            )
            odd_wins = (if_odd - if_even)[bits - 1]
            with m.If(self.clears):
                m.d.sync += metrics[state].eq(0)
            with m.Elif(self.selects):
                m.d.sync += metrics[state].eq(Mux(odd_wins, if_odd, if_even))
                m.d.sync += self.parities[state].eq(odd_wins)
        return m
