"""What a harness is written with: lawful surroundings for a component, and claims about it."""

import enum
from collections.abc import Callable, Sequence
from typing import Any

from amaranth import ClockDomain, Module, Mux, Signal, Value
from amaranth.lib import stream

from vibzip.hdl.lib.logic import register
from vibzip.hdl.lib.streams import fires
from vibzip.sim.formal.inside import elaborate
from vibzip.sim.formal.memories import DoubtfulMemories


class Fault(enum.Enum):
    """What may be planted between a component's output and the claims, for the solver to find."""

    DROP = "an item is dropped"
    REPEAT = "an item is repeated"
    CORRUPT = "an item's lowest bit is inverted"
    WITHDRAW = "valid falls"
    ALTER = "a payload changes while it waits"


class Proof:
    """A circuit whose inputs the solver chooses in every cycle, the reset among them.

    There are no assumptions, which could contradict each other and so prove anything. What the
    surroundings must not do, they are built unable to do.
    """

    def __init__(self, fault: Fault | None = None) -> None:
        self.m = m = Module()
        m.domains.sync = self.domain = ClockDomain()
        self.reset, self._fault = self.domain.rst, fault
        self.inputs: list[Signal] = []
        self.claims: dict[str, Any] = {}
        self.lemmas: dict[str, Any] = {}
        """Both hold what breaks each. Claims are about ports, and lemmas look inside."""
        self.cycles: dict[str, int] = {}
        """Of a claim that takes more than one to break."""
        self.goal: Any = 0
        """What some trace must reach, to show that the claims are about a stage at work."""
        self.first = Signal(init=1, reset_less=True)
        """The cycle after power-up, in which there is always a reset."""
        self._within: dict[int, Signal] = {}
        self._awake, self.fed = Signal(), Signal()
        m.d.sync += [self.first.eq(0), self._awake.eq(1)]
        self.lemma("nothing is fed straight after reset", self._awake, self.fed)

    def add(self, component: Any, kept: Sequence[int] = (), *, as_built: bool = False) -> Any:
        """Returns its `Inside`. See `DoubtfulMemories` for the rest."""
        fragment, inside = elaborate(component, DoubtfulMemories(self, kept, as_built))
        self.m.submodules += fragment
        return inside

    def free(self, shape: Any = 1) -> Any:
        """Anything, in every cycle."""
        signal = Signal(shape, name=f"free_{len(self.inputs)}")
        self.inputs.append(Value.cast(signal))
        return signal

    def constant(self, values: range) -> Any:
        """Any one of `values`, for ever."""
        return self._chosen(values, self.first)

    def setting(self, values: range) -> Any:
        """Any one of `values`, which changes only under reset."""
        return self._chosen(values, self.reset)

    def _chosen(self, values: range, when: Any) -> Any:
        wish, value = self.free(values), Signal(values, init=values[0])
        kept = Signal(values, init=values[0], reset_less=True)
        self.m.d.comb += value.eq(
            Mux(when & (wish >= values[0]) & (wish <= values[-1]), wish, kept)
        )
        self.m.d.sync += kept.eq(value)
        self.lemmas[f"{wish.name} is in range"] = (kept < values[0]) | (kept > values[-1])
        return value

    def named(self, value: Any) -> Signal:
        """Amaranth would otherwise build an expression's logic anew wherever it is used."""
        signal = Signal(Value.cast(value).shape())
        self.m.d.comb += signal.eq(value)
        return signal

    def claim(self, text: str, holds: Any, when: Any = 1) -> None:
        """`holds` in every cycle of `when`. What moves under reset is void, and is not judged."""
        self.claims[text] = self.claims.get(text, 0) | when & ~self.reset & (holds == 0)

    def lemma(self, text: str, holds: Any, when: Any = 1) -> None:
        """The same, but only to help the solver. It is proved with the claims, never assumed."""
        self.lemmas[text] = self.lemmas.get(text, 0) | when & ~self.reset & (holds == 0)

    def reach(self, event: Any, times: int = 1) -> None:
        """Make it the goal that `event` happens so many times."""
        seen = Signal(range(times + 1))
        self.m.d.sync += seen.eq(seen + event)
        self.goal = seen == times

    def soon(self, text: str, waiting: Any, progress: Any, cycles: int) -> None:
        """Claim that there are at most `cycles` in a row of `waiting` without `progress`."""
        waited, idle = Signal(range(cycles + 1)), waiting & ~progress
        self.m.d.sync += waited.eq(Mux(idle, waited + 1, 0))
        self.claim(text, waited != cycles, idle)
        self.cycles[text] = cycles + 1

    def offer(self, port: Any, allowed: Callable[[Any], Any] = lambda payload: 1) -> Any:
        """Feed a sink by the rules, with any `allowed` payloads at any times.

        Between items the payload is anything. Returns whether an offer begins.
        """
        m, wish = self.m, self.free(port.payload.shape())
        waiting = register(m, port.valid & ~port.ready, reset=True)
        self.lemma("an offer feeds", self.fed, waiting)
        begins = ~waiting & self._awake & self.free() & allowed(wish)
        m.d.comb += port.valid.eq(waiting | begins)
        m.d.comb += port.payload.eq(Mux(waiting, register(m, port.payload), wish))
        self.feeds(port.valid)
        return begins

    def latest(self, port: Any, value: Any) -> Signal:
        """`value` as it was when `port` last moved an item."""
        kept = Signal(Value.cast(value).shape())
        with self.m.If(fires(port)):
            self.m.d.sync += kept.eq(value)
        return kept

    def within(self, port: Any) -> Signal:
        """Whether `port` is part of the way through a packet or a turn."""
        if id(port) not in self._within:
            self._within[id(port)] = self.latest(port, ~port.payload.last)
        return self._within[id(port)]

    def feeds(self, event: Any) -> None:
        """From this on, the component has a reason to give something."""
        with self.m.If(event):
            self.m.d.sync += self.fed.eq(1)

    def take(self, port: Any, name: str = "o", *, at_once: bool = False) -> Any:
        """Drain a source at any times, and claim that it keeps the rules. Returns what is seen.

        `at_once` allows it to offer in the very cycle in which it is first fed.
        """
        m, seen = self.m, stream.Signature(port.payload.shape()).create()
        m.d.comb += seen.ready.eq(self.free())
        waiting = register(m, seen.valid & ~seen.ready, reset=True)
        self._connect(port, seen, waiting, self._fault if name == "o" else None)
        payload = Value.cast(seen.payload)
        self.claim(f"{name}.valid stays until taken", seen.valid, waiting)
        self.claim(f"{name}.payload stays until taken", payload == register(m, payload), waiting)
        # Not by `claim`: this holds while a reset lasts, too.
        self.claims[f"{name} offers nothing from reset until it is fed"] = seen.valid & ~(
            self._awake if at_once else self.fed
        )
        return seen

    def _connect(self, port: Any, seen: Any, waiting: Any, fault: Fault | None) -> None:
        """A fault strikes when the solver likes, and breaks only the rule that it is named for."""
        m = self.m
        valid, ready, flip = port.valid, seen.ready, 0
        strikes = self.free()
        if fault is Fault.DROP:
            valid, ready = valid & ~(strikes & ~waiting), ready | strikes & ~waiting
        elif fault is Fault.REPEAT:
            ready &= ~strikes
        elif fault is Fault.WITHDRAW:
            valid, ready = valid & ~strikes, ready & ~strikes
        elif fault is Fault.ALTER:
            flip = strikes & ~seen.ready
        elif fault is Fault.CORRUPT:
            flip = Signal()
            m.d.comb += flip.eq(Mux(waiting, register(m, flip), strikes))
        m.d.comb += [seen.valid.eq(valid), port.ready.eq(ready)]
        m.d.comb += seen.payload.eq(Value.cast(port.payload) ^ flip)
