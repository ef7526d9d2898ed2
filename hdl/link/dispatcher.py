"""Obeys the host's commands."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from vibzip.hdl.lib.logic import count, register
from vibzip.hdl.lib.streams import BYTE, PARAMETER, PIECE, SAMPLE, fires, sink, source
from vibzip.model.sensors.sensors import AXES
from vibzip.model.stream.commands import RAW_MODE, SENSOR_MODE, Opcode
from vibzip.model.stream.packets import CHANNEL_MASK, DEFAULT_SIZE, FIRST, LAST, Kind, payload_size

_USUAL_PAYLOAD = payload_size(DEFAULT_SIZE)


class Dispatcher(wiring.Component):
    """Turns the commands of `commands.Opcode` into the encoder's inputs, and acknowledges each.

    A command is obeyed only if it bears the next sequence number, so after a damaged one the host
    can send everything again from there. The acknowledgement names the last command obeyed, and
    ends with `identity`. `restart` pulses while a START's acknowledgement has the link, which is
    when no packet of the encoder's can be cut short. Two cycles a byte.

    One that `has_sensor` starts out `sensing`. It is `loading` from before a LOAD looks at `busy`
    until its last word is out, and then `unloaded`, as after a START, until a COMMIT passes. That
    restarts as a START does.
    """

    def __init__(
        self,
        channels: int,
        identity: bytes,
        payload_size: int = _USUAL_PAYLOAD,
        *,
        has_sensor: bool = False,
    ) -> None:
        self._identity, self._has_sensor = identity, has_sensor
        sensor_ports = {"sensing": Out(1, init=1), "loading": Out(1), "unloaded": Out(1)}
        super().__init__(
            {
                "i": sink(BYTE),
                "samples": source(SAMPLE),
                "notes": source(PIECE),
                "load": source(PARAMETER, always_ready=True),
                "acknowledgements": source(BYTE),
                "busy": In(1),
                "restart": Out(1),
                "last_channel": Out(
                    range(channels), init=(len(AXES) if has_sensor else channels) - 1
                ),
                "payload_size": Out(8, init=payload_size),
                "raw": Out(1),
                **(sensor_ports if has_sensor else {}),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        samples, notes, load = self.samples, self.notes, self.load
        configure, arguments = Signal(), samples.payload.value
        m.d.sync += [load.valid.eq(0), self.restart.eq(0), configure.eq(0)]
        with m.If(configure):
            m.d.sync += [self.last_channel.eq(arguments[:8]), self.payload_size.eq(arguments[8:])]
            m.d.sync += self.raw.eq((arguments & RAW_MODE).any())
            if self._has_sensor:
                m.d.sync += self.sensing.eq(sensing := (arguments & SENSOR_MODE).any())
                with m.If(sensing):
                    m.d.sync += self.last_channel.eq(len(AXES) - 1)
        for port in (samples, notes):
            with m.If(port.ready):
                m.d.sync += port.valid.eq(0)
        m.d.comb += load.payload.word.eq(samples.payload.value)
        with m.If(load.valid):
            m.d.sync += load.payload.row.eq(load.payload.row + 1)

        # One byte at a time, and the next only when the outputs are free.
        byte, last, fresh, paused = Signal(8), Signal(), Signal(), Signal()
        m.d.comb += self.i.ready.eq(~fresh & ~paused & ~samples.valid & ~notes.valid)
        m.d.sync += [fresh.eq(fires(self.i)), Cat(byte, last).eq(self.i.payload)]

        sequence, low = Signal(8), Signal(8)
        in_sequence = register(m, self.i.payload.data == register(m, (sequence + 1)[:8]))
        opcodes = {opcode: Signal(name=f"is_{opcode.name.lower()}") for opcode in Opcode}
        ends_segment, addressed = opcodes[Opcode.LAST_SAMPLES], Signal()

        reply, starts = self.acknowledgements, opcodes[Opcode.START]
        obeys, has_word = Signal(), Signal()
        if self._has_sensor:
            starts |= self._commits(m, opcodes, obeys, has_word, Cat(low, byte))
        header = Kind.ACKNOWLEDGEMENT.value | Mux(starts, FIRST, 0)
        text = Cat(header, sequence, *(Const(constant, 8) for constant in self._identity))
        reply_bytes = len(text) // 8
        index = Signal(range(reply_bytes))
        m.d.comb += reply.payload.eq(Cat(text.word_select(index, 8), index == reply_bytes - 1))

        def then(state: str) -> None:
            """Go on to `state`, unless the command has ended, as a short one may at any point."""
            with m.If(last):
                m.d.sync += paused.eq(1)
                m.next = "SETTLE"
            with m.Else():
                m.next = state

        with m.FSM():
            with m.State("OPCODE"), m.If(fresh):
                m.d.sync += [flag.eq(byte == opcode) for opcode, flag in opcodes.items()]
                m.d.sync += addressed.eq(0)
                then("SEQUENCE")
            with m.State("SEQUENCE"), m.If(fresh):
                with m.If(opcodes[Opcode.START] | in_sequence):
                    m.d.comb += obeys.eq(1)
                    m.d.sync += [sequence.eq(byte), paused.eq(1)]
                    then("BRANCH")
                with m.Else():
                    then("SKIP")
            with m.State("BRANCH"):
                in_order = opcodes[Opcode.LOAD] | opcodes[Opcode.NOTE]
                with m.If(~(in_order & self.busy)):
                    m.d.sync += paused.eq(0)
                    with m.If(opcodes[Opcode.NOTE]):
                        m.next = "NOTE_HEADER"
                    with m.Else():
                        m.next = "LOW"
            with m.State("LOW"), m.If(fresh):
                m.d.sync += low.eq(byte)
                then("HIGH")
            with m.State("HIGH"), m.If(fresh):
                word = Cat(low, byte)
                m.d.comb += has_word.eq(1)
                m.d.sync += [
                    samples.valid.eq(opcodes[Opcode.SAMPLES] | ends_segment),
                    samples.payload.eq(Cat(word, last & ends_segment)),
                    load.valid.eq(opcodes[Opcode.LOAD] & addressed),
                    addressed.eq(1),
                ]
                with m.If(~addressed):
                    m.d.sync += [load.payload.row.eq(low), load.payload.table.eq(byte)]
                m.d.sync += configure.eq(opcodes[Opcode.START])
                then("LOW")
            with m.State("NOTE_HEADER"), m.If(fresh):
                m.d.sync += [
                    notes.payload.channel.eq(byte & CHANNEL_MASK),
                    notes.payload.closes.eq((byte & LAST).any()),
                    notes.payload.record.eq((byte & Kind.RECORD.value).any()),
                ]
                then("NOTE")
            with m.State("NOTE"), m.If(fresh):
                m.d.sync += [notes.valid.eq(1), notes.payload.data.eq(byte)]
                m.d.sync += notes.payload.last.eq(last)
                then("NOTE")
            with m.State("SKIP"), m.If(fresh):
                then("SKIP")
            with m.State("SETTLE"), m.If(~samples.valid & ~notes.valid):
                m.d.sync += reply.valid.eq(1)
                m.next = "ACKNOWLEDGE"
            with m.State("ACKNOWLEDGE"), m.If(reply.ready):
                count(m, index, reply_bytes - 1)
                m.d.sync += self.restart.eq(starts)
                with m.If(reply.payload.last):
                    m.d.sync += [reply.valid.eq(0), paused.eq(0)]
                    m.next = "OPCODE"
        return m

    def _commits(
        self, m: Module, opcodes: dict[Opcode, Any], obeys: Any, has_word: Any, word: Any
    ) -> Any:
        """Keep `commands.checksum`. Gives whether the command in hand is a COMMIT that passed."""
        total, checks, passed = Signal(len(word)), Signal(), Signal()
        had_passed = register(m, passed)
        with m.If(has_word & (opcodes[Opcode.LOAD] | opcodes[Opcode.COMMIT])):
            m.d.sync += total.eq(total.rotate_left(1) + word)
        m.d.sync += checks.eq(has_word & opcodes[Opcode.COMMIT] & self.sensing)
        with m.If(checks):
            m.d.sync += passed.eq(total == 0)
        with m.If(self.restart):
            m.d.sync += [total.eq(0), self.unloaded.eq(~had_passed)]
        with m.If(obeys & opcodes[Opcode.LOAD]):
            m.d.sync += [self.loading.eq(1), self.unloaded.eq(1)]
        with m.If(self.acknowledgements.valid):
            m.d.sync += self.loading.eq(0)
        with m.If(fires(self.acknowledgements) & self.acknowledgements.payload.last):
            m.d.sync += passed.eq(0)
        return passed
