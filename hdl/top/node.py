"""A node: the encoder, and all that it takes to talk to a host."""

from typing import Any

from amaranth import Module, ResetInserter
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from vibzip.hdl.codecs.encoder import Encoder
from vibzip.hdl.lib.streams import chain, sink, source
from vibzip.hdl.link.arbiter import Arbiter
from vibzip.hdl.link.command_queue import CommandQueue
from vibzip.hdl.link.dispatcher import Dispatcher
from vibzip.hdl.link.sealer import Sealer
from vibzip.hdl.link.uart import Receiver, Transmitter
from vibzip.hdl.sizing import Size
from vibzip.hdl.sizing.memories import COMMAND_WINDOW_BITS
from vibzip.hdl.tuned.encoder import TunedEncoder
from vibzip.model.codecs.base import MatrixModel, Model
from vibzip.model.stream import commands
from vibzip.model.tuned.setup import Setup


def encoder_for(model: Model, size: Size) -> Any:
    """`model` is one of the papers' codecs, or a tuned codec's `Setup`."""
    if isinstance(model, MatrixModel):
        return Encoder(model, size)
    assert isinstance(model, Setup)
    return TunedEncoder(model, size)


def add_link(
    m: Module, node: Any, queue: CommandQueue, dispatcher: Dispatcher, **parts: Any
) -> None:
    """The ways from `node.i` to the dispatcher, and from that and the encoder to `node.o`.

    `parts` are the submodules that a START resets, `encoder` among them. The caller feeds them.
    """
    m.submodules.queue, m.submodules.dispatcher = queue, dispatcher
    for name, part in parts.items():
        m.submodules[name] = ResetInserter(dispatcher.restart)(part)
    m.submodules.arbiter = arbiter = Arbiter()
    m.submodules.sealer = sealer = Sealer()

    encoder = parts["encoder"]
    wiring.connect(m, wiring.flipped(node.i), queue.i)
    chain(m, queue, dispatcher)
    m.d.comb += [
        encoder.last_channel.eq(dispatcher.last_channel),
        encoder.payload_size.eq(dispatcher.payload_size),
        encoder.raw.eq(dispatcher.raw),
    ]
    wiring.connect(m, dispatcher.acknowledgements, arbiter.urgent)
    chain(m, encoder, arbiter, sealer)
    wiring.connect(m, sealer.o, wiring.flipped(node.o))


class Node(wiring.Component):
    """The link's bytes in both directions. `model` is built in, until the host loads another."""

    def __init__(self, model: Model, size: Size) -> None:
        self.encoder = encoder_for(model, size)
        identity = commands.identity(model.geometry, size.channels, COMMAND_WINDOW_BITS)
        self._dispatcher = Dispatcher(size.channels, identity)
        super().__init__({"i": sink(8), "o": source(8)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        encoder, dispatcher = self.encoder, self._dispatcher
        add_link(m, self, CommandQueue(COMMAND_WINDOW_BITS), dispatcher, encoder=encoder)
        wiring.connect(m, dispatcher.samples, encoder.i)
        wiring.connect(m, dispatcher.notes, encoder.notes)
        wiring.connect(m, dispatcher.load, encoder.load)
        m.d.comb += dispatcher.busy.eq(encoder.busy)
        return m


class SerialNode(wiring.Component):
    """A node behind a UART whose bits last `cycles` cycles."""

    def __init__(self, model: Model, size: Size, cycles: int) -> None:
        self._node, self._cycles = Node(model, size), cycles
        self.encoder = self._node.encoder
        super().__init__({"rx": In(1, init=1), "tx": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.receiver = receiver = Receiver(self._cycles)
        m.submodules.node = self._node
        m.submodules.transmitter = transmitter = Transmitter(self._cycles)
        chain(m, receiver, self._node, transmitter)
        m.d.comb += [receiver.rx.eq(self.rx), self.tx.eq(transmitter.tx)]
        return m
