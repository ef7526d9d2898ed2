"""The harness for the `raw` codec's packer."""

from amaranth import Mux, Signal

from vibzip.hdl.codecs.raw_packer import RawPacker
from vibzip.hdl.lib.logic import count
from vibzip.hdl.lib.streams import fires
from vibzip.model.codecs.raw import CLOSING_BYTE
from vibzip.sim.formal.proof import Proof
from vibzip.sim.formal.tokens import Ledger


def raw_packer(proof: Proof, channels: int) -> None:
    """A sample is taken once, after its two bytes. A segment's end closes each channel once.

    `last` comes only on the last channel's sample.
    """
    m, stage = proof.m, proof.add(RawPacker(channels))
    i, last_channel = stage.i, proof.setting(range(channels))
    m.d.comb += stage.last_channel.eq(last_channel)
    channel, sent, closing = Signal(range(channels)), Signal(range(3)), Signal()
    # While channels are being closed, the next sample is the first channel's.
    proof.offer(i, lambda sample: ~sample.last | (Mux(closing, 0, channel) == last_channel))
    o, length = proof.take(stage.o), proof.take(stage.length, "length")

    byte = Mux(closing, CLOSING_BYTE, Mux(sent[0], i.payload.value[8:], i.payload.value[:8]))
    piece = o.payload
    right = (piece.data == byte) & (piece.channel == channel) & (piece.closes == closing)
    right &= (piece.last == (closing | sent[0])) & ~piece.record
    proof.claim("each byte leaves in its turn, unchanged", right, o.valid)
    proof.claim("no byte leaves that did not enter", closing | i.valid & (sent < 2), o.valid)
    proof.claim("a sample is taken only after its bytes", sent == 2, fires(i))
    with m.If(fires(o) & ~closing):
        m.d.sync += sent.eq(sent + 1)
    with m.If(fires(i)):
        m.d.sync += [sent.eq(0), closing.eq(i.payload.last)]
    with m.If(fires(i) | fires(o) & closing):
        count(m, channel, last_channel)
    with m.If(fires(o) & closing & (channel == last_channel)):
        m.d.sync += closing.eq(0)

    lengths = Ledger(proof, "length", 1, fires(i) & i.payload.last, fires(length))
    proof.soon("no length is stuck", lengths.inside, length.valid, 1)
    owed = closing | i.valid & ~lengths.inside.any()
    proof.soon("no byte is stuck", owed, o.valid | i.ready, 2)
    proof.reach(fires(o) & closing & (channel == channels - 1), 2)
