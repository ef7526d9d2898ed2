"""Cuts the sensor's samples into segments, and decides what a slow link costs."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from vibzip.hdl.lib.logic import count, register
from vibzip.hdl.lib.streams import PARAMETER, SAMPLE, WORD, fires, sink, source, writes_to
from vibzip.hdl.sensor.backlog import Backlog
from vibzip.hdl.sensor.reader import FAULT
from vibzip.hdl.sensor.reporter import DROPPED_BITS
from vibzip.model.format1.layout import BLOCKS
from vibzip.model.sensors.reports import Fault
from vibzip.model.sensors.sensors import AXES
from vibzip.model.sensors.station import GRID_STEP, PRESSURES, Station
from vibzip.model.stream.geometry import Transform
from vibzip.model.stream.parameters import Table

_REVIEW_BITS = 10
"""The pressure is reviewed after 1,024 samples. A frame has then just been taken, so what is left
in the FIFO is the true backlog."""
_BEHIND = 4
"""The level of two thirds of a frame."""
_FRACTION_BITS = 2


class Scheduler(wiring.Component):
    """Puts the reader's samples on a grid of segments, whose length `load` replaces.

    Before each segment it pulses `reports`, and waits while the reporter is `reporting`. A sample
    that is not `live`, comes during a `fault`, or finds the `Backlog` full ends the segment. It
    and all up to the next line of the grid then go to `skips`. At each line that is skipped, the
    latest fault is reported as `reported`, or if there was none, `dropped` is counted up.

    `pressure` is the backlog's level, but no less than a floor. At each review that gains a step
    if the link is behind, and else loses a quarter. By the level alone the quality would swing
    widely, since packets leave in lumps.

    `busy` is the encoder's, and must rise within two cycles of a sample. While `loading`, it is
    `halted` as soon as all is sent. `o` may withdraw its offer. Reset starts a stream, and keeps
    the segments' length.
    """

    def __init__(self, station: Station, first_dropped: int = 0) -> None:
        self._station = station
        super().__init__(
            {
                "tick": In(1),
                "live": In(1),
                "fault": In(FAULT),
                "i": sink(WORD, always_ready=True),
                "load": sink(PARAMETER, always_ready=True),
                "loading": In(1),
                "halted": Out(1),
                "busy": In(1),
                "o": source(SAMPLE),
                "skips": source(0),
                "reports": Out(1),
                "reporting": In(1),
                "reported": Out(FAULT),
                "dropped": Out(DROPPED_BITS, init=first_dropped),
                "pressure": Out(range(PRESSURES)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.backlog = backlog = Backlog()
        wiring.connect(m, wiring.flipped(self.i), backlog.i)
        axis, skipped = Signal(range(len(AXES))), fires(self.skips)
        completes = axis == len(AXES) - 1
        taken = fires(self.o) & completes
        place, at_end, aligned = self._grid(m, taken | skipped)
        m.d.comb += [
            backlog.tick.eq(self.tick),
            backlog.wanted.eq(self.live & ~self.fault.any()),
            backlog.aligned.eq(aligned),
            backlog.missed.ready.eq(skipped),
            self.o.payload.value.eq(backlog.o.payload.value),
            self.o.payload.last.eq(backlog.o.payload.last | completes & at_end),
        ]

        noted, owes_report = Signal(FAULT), Signal()
        m.d.sync += self.halted.eq(0)
        with m.FSM():
            with m.State("BETWEEN"), m.If(~self.busy):
                with m.If(owes_report & ~self.loading | ~backlog.empty):
                    m.d.comb += self.reports.eq(1)
                    m.d.sync += self.reported.eq(Mux(owes_report, noted, Fault.NONE))
                    with m.If(owes_report):
                        m.d.sync += noted.eq(Fault.NONE)
                    m.next = "REPORT"
                with m.Elif(self.loading):
                    m.d.sync += self.halted.eq(backlog.stopped)
                with m.Elif(backlog.missed.valid):
                    m.next = "SKIP"
            with m.State("REPORT"), m.If(~self.reporting):
                m.d.sync += owes_report.eq(0)
                with m.If(owes_report):
                    m.next = "BETWEEN"
                with m.Else():
                    m.next = "SEGMENT"
            with m.State("SEGMENT"):
                m.d.comb += [self.o.valid.eq(backlog.o.valid), backlog.o.ready.eq(self.o.ready)]
                with m.If(fires(self.o)):
                    count(m, axis, len(AXES) - 1)
                    with m.If(self.o.payload.last):
                        m.next = "CLOSE"
            with m.State("CLOSE"):
                m.next = "BETWEEN"
            with m.State("SKIP"):
                m.d.comb += self.skips.valid.eq(1)
                with m.If(self.skips.ready):
                    m.d.sync += owes_report.eq(at_end & noted.any())
                    with m.If(at_end & ~noted.any()):
                        m.d.sync += self.dropped.eq(self.dropped + 1)
                    m.next = "BETWEEN"
        with m.If(self.fault.any()):
            m.d.sync += noted.eq(self.fault)

        self._press(m, backlog.level, register(m, taken & place[:_REVIEW_BITS].all(), reset=True))
        return m

    def _press(self, m: Module, level: Any, reviews: Any) -> None:
        floor = Signal(len(level) + _FRACTION_BITS)
        steps, behind = floor[_FRACTION_BITS:], level[exact_log2(_BEHIND) :].any()
        with m.If(reviews & Mux(behind, ~steps.all(), floor.any())):
            m.d.sync += floor.eq(floor + Mux(behind, 1 << _FRACTION_BITS, -1))
        m.d.sync += self.pressure.eq(Mux(level < steps, steps, level))

    def _grid(self, m: Module, steps: Any) -> tuple[Any, Any, Any]:
        """A sample's place in its segment, and whether it is the last or the first.

        Steps must be two cycles apart.
        """
        longest = max(int(self._station.sensor.rate), 2 * max(BLOCKS[Transform.MDCT]))
        place, aligned, low = Signal(range(longest + 1)), Signal(init=1), exact_log2(GRID_STEP)
        length = Signal(len(place) - low, init=self._station.segment_length >> low, reset_less=True)
        with m.If(writes_to(self.load, Table.SEGMENT_LENGTH)):
            m.d.sync += length.eq(self.load.payload.word[low:])
        following = (place + 1)[: len(place)]
        at_end = register(m, following[low:] == length)
        with m.If(steps):
            m.d.sync += [place.eq(Mux(at_end, 0, following)), aligned.eq(at_end)]
        return place, at_end, aligned
