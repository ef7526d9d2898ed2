"""A tuned encoder that needs no host, behind AXI4-Stream ports."""

from typing import Any

from amaranth import Cat, ClockDomain, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from vibzip.hdl.lib.logic import count, lookup
from vibzip.hdl.lib.streams import SAMPLE, SkidBuffer, chain, fires
from vibzip.hdl.link.sealer import Sealer
from vibzip.hdl.sizing import Size
from vibzip.hdl.tuned.encoder import TunedEncoder
from vibzip.model.dsp.fixed import WORD_BITS
from vibzip.model.stream.description import DESCRIPTION_INTERVAL
from vibzip.model.tuned.setup import Setup


class AxiEncoder(wiring.Component):
    """Counts in, channel fastest, and the wire's bytes out, with `tlast` on each packet's last.

    It does a host's work: it opens each segment with `note`, ends it after `segment_length` rows or
    with a row that has `tlast` on any of its samples, and sends `record` before every tenth. The
    reset is synchronous. No output but through the reset depends on an input in the same cycle.
    """

    def __init__(
        self,
        setup: Setup,
        size: Size,
        *,
        record: bytes,
        note: bytes,
        segment_length: int,
        payload_size: int,
    ) -> None:
        self._encoder, self._channels = TunedEncoder(setup, size), size.channels
        self._record, self._note = record, note
        self._segment_length, self._payload_size = segment_length, payload_size
        super().__init__(
            {
                "aclk": In(1),
                "aresetn": In(1),
                "s_axis_tdata": In(WORD_BITS),
                "s_axis_tvalid": In(1),
                "s_axis_tready": Out(1),
                "s_axis_tlast": In(1),
                "m_axis_tdata": Out(8),
                "m_axis_tvalid": Out(1),
                "m_axis_tready": In(1),
                "m_axis_tlast": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain()
        m.submodules.skid = skid = SkidBuffer(SAMPLE)
        m.submodules.encoder = encoder = self._encoder
        m.submodules.sealer = sealer = Sealer()
        chain(m, encoder, sealer)
        m.d.comb += [
            sync.clk.eq(self.aclk),
            sync.rst.eq(~self.aresetn),
            encoder.last_channel.eq(self._channels - 1),
            encoder.payload_size.eq(self._payload_size),
            skid.i.payload.eq(Cat(self.s_axis_tdata, self.s_axis_tlast)),
            skid.i.valid.eq(self.s_axis_tvalid),
            # AXI wants no transfer during a reset, even before the clock's first edge in it.
            self.s_axis_tready.eq(skid.i.ready & self.aresetn),
            self.m_axis_tvalid.eq(sealer.o.valid & self.aresetn),
            self.m_axis_tdata.eq(sealer.o.payload),
            self.m_axis_tlast.eq(sealer.o.payload == 0),  # COBS leaves no other zero
            sealer.o.ready.eq(self.m_axis_tready),
        ]
        self._feed(m, skid.o)
        return m

    def _feed(self, m: Module, samples: Any) -> None:
        encoder, notes = self._encoder, self._encoder.notes
        text = self._record + self._note
        place, channel = Signal(range(len(text))), Signal(range(self._channels))
        row, segment = Signal(range(self._segment_length)), Signal(range(DESCRIPTION_INTERVAL))
        asked = Signal()
        in_record, ends_row = notes.payload.record, channel == self._channels - 1
        ending = asked | samples.payload.last
        m.d.comb += [
            notes.payload.data.eq(lookup(m, place, text, 8)),
            notes.payload.last.eq(place.matches(len(self._record) - 1, len(text) - 1)),
            notes.payload.closes.eq(in_record),
            notes.payload.channel.eq(channel),
            encoder.i.payload.value.eq(samples.payload.value),
            encoder.i.payload.last.eq(ends_row & (ending | (row == self._segment_length - 1))),
        ]
        with m.FSM():
            # Waiting for a sample makes the output a function of the input alone.
            with m.State("WAIT"), m.If(samples.valid & ~encoder.busy):
                m.d.sync += [row.eq(0), asked.eq(0)]
                count(m, segment, DESCRIPTION_INTERVAL - 1)
                with m.If(segment == 0):
                    m.d.sync += place.eq(0)
                    m.next = "RECORD"
                with m.Else():
                    m.next = "NOTES"
            with m.State("RECORD"):
                m.d.comb += [notes.valid.eq(1), in_record.eq(1)]
                with m.If(notes.ready):
                    m.d.sync += place.eq(place + 1)
                    with m.If(notes.payload.last):
                        m.next = "NOTES"
            with m.State("NOTES"):
                m.d.comb += notes.valid.eq(1)
                with m.If(notes.ready):
                    m.d.sync += place.eq(place + 1)
                    with m.If(notes.payload.last):
                        m.d.sync += place.eq(len(self._record))
                        count(m, channel, self._channels - 1)
                        with m.If(ends_row):
                            m.next = "SAMPLES"
            with m.State("SAMPLES"):
                m.d.comb += [encoder.i.valid.eq(samples.valid), samples.ready.eq(encoder.i.ready)]
                with m.If(fires(encoder.i)):
                    count(m, channel, self._channels - 1)
                    m.d.sync += [asked.eq(ending), row.eq(row + ends_row)]
                    with m.If(encoder.i.payload.last):
                        m.next = "WAIT"
