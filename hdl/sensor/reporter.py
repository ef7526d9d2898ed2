"""What a sensor node says beside its samples: records, and the notes that open its segments."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from vibzip.hdl.lib.logic import select
from vibzip.hdl.lib.memory import ram
from vibzip.hdl.lib.streams import PARAMETER, PIECE, WORD, fires, sink, source, writes_to
from vibzip.hdl.sensor.reader import FAULT
from vibzip.model.sensors.reports import FIXED_BYTES, REPORT_BYTES
from vibzip.model.sensors.sensors import AXES
from vibzip.model.sensors.station import PRESSURES, Station
from vibzip.model.stream.binary_scaling import BinaryScaling
from vibzip.model.stream.parameters import Table

DROPPED_BITS = 16
_ENTRY = data.StructLayout({"byte": 8, "field": 3, "last": 1, "note": 1, "channel": 2, "spare": 1})
"""A `field` other than 0 numbers one of the report's bytes that change."""
_BUDGETS = 128


def _entries(station: Station, clock_hz: float) -> list[int]:
    fixed = station.description.to_bytes() + station.report(clock_hz).to_bytes()[:FIXED_BYTES]
    fields = REPORT_BYTES - FIXED_BYTES
    (note,) = BinaryScaling().to_bytes()
    entries = [{"byte": byte} for byte in fixed]
    entries += [{"field": n, "last": n == fields} for n in range(1, fields + 1)]
    entries += [{"byte": note, "last": 1, "note": 1, "channel": n} for n in range(len(AXES))]
    words = [_ENTRY.const(entry).as_bits() for entry in entries]
    return words + [0] * (_BUDGETS - len(words)) + station.budgets.tolist()


class Reporter(wiring.Component):
    """Holds the station's description and budgets, which `load` replaces while it is not `busy`.

    On `start` it sends a record, and then each channel's note unless there is a `fault`. That and
    `dropped` must hold while it is `busy`. `ticks` is sent if it was `timed` at the start, and is
    then `taken`. At other times `budget` is that of `pressure`. One block RAM.
    """

    def __init__(self, station: Station, clock_hz: float) -> None:
        self._entries = _entries(station, clock_hz)
        super().__init__(
            {
                "load": sink(PARAMETER, always_ready=True),
                "start": In(1),
                "busy": Out(1),
                "timed": In(1),
                "ticks": In(32),
                "taken": Out(1),
                "dropped": In(DROPPED_BITS),
                "fault": In(FAULT),
                "o": source(PIECE),
                "pressure": In(range(PRESSURES)),
                "budget": Out(WORD),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.text = text = ram(_ENTRY.size, 2 * _BUDGETS, self._entries)
        read, write, load = text.read_port(), text.write_port(), self.load.payload
        place, timed = Signal(range(_BUDGETS)), Signal()
        budgets = writes_to(self.load, Table.BUDGETS)
        m.d.comb += [
            write.en.eq(budgets | writes_to(self.load, Table.DESCRIPTION)),
            write.addr.eq(Cat(load.row[: len(place)], budgets)),
            write.data.eq(load.word),
            read.addr.eq(Mux(self.busy, place, _BUDGETS | self.pressure)),
            self.budget.eq(read.data),
        ]

        entry, out = _ENTRY(read.data), self.o.payload
        fields = [(self.ticks[n : n + 8], timed) for n in range(0, len(self.ticks), 8)]
        fields += [(self.dropped[:8], 1), (self.dropped[8:], 1), (self.fault, 1)]
        chosen = (((entry.field == n) & on, x) for n, (x, on) in enumerate(fields, 1))
        m.d.comb += [
            out.data.eq(entry.byte | select(*chosen)),
            out.last.eq(entry.last),
            out.record.eq(~entry.note),
            out.closes.eq(~entry.note),
            out.channel.eq(entry.channel),
        ]

        m.d.sync += [self.o.valid.eq(self.busy & ~fires(self.o)), self.taken.eq(0)]
        with m.If(fires(self.o)):
            m.d.sync += place.eq(place + 1)
            with m.If(entry.last & (self.fault.any() | (entry.channel == len(AXES) - 1))):
                m.d.sync += [self.busy.eq(0), self.taken.eq(timed)]
        with m.If(self.start):
            m.d.sync += [self.busy.eq(1), place.eq(0), timed.eq(self.timed)]
        return m
