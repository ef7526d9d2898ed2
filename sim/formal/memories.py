"""A platform whose memories promise no more than the devices' do."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.lib.memory import Memory

from vibzip.hdl.lib.logic import lookup

_SHALLOW = 16


class DoubtfulMemories:
    """A RAM starts with any contents, and one marked `no_rw_check` reads as anything
    while that address is written. An SPRAM does both, and `single_port` makes such a RAM for it.

    Of a deep RAM only the `kept` addresses are modelled, and one more that the solver chooses,
    the `watched`. The rest read as anything, which can only make a claim harder to keep.

    With `as_built`, for a component that is never loaded, RAMs keep their first contents.
    """

    def __init__(self, proof: Any, kept: Sequence[int], as_built: bool) -> None:
        self._proof, self._kept, self._as_built = proof, kept, as_built

    def get_memory(self, memory: Memory) -> Module:
        m, proof, bits = Module(), self._proof, Shape.cast(memory.shape).width
        writable = memory.write_ports and not self._as_built
        words: list[tuple[Any, Any]] = []
        if writable:
            whole = memory.depth <= _SHALLOW
            for place in range(memory.depth) if whole else self._kept:
                words.append((place, self._word(m, memory, place)))
            if not whole:
                watched = proof.constant(range(memory.depth))
                words.insert(0, (watched, self._word(m, memory, watched)))
        for port in memory.read_ports:
            if writable:
                anything = proof.free(bits)
                word = read(words, port.addr, anything)
                for write in memory.write_ports if "no_rw_check" in memory.attrs else ():
                    word = Mux(write.en.any() & (write.addr == port.addr), anything, word)
            else:
                contents = [_number(memory.shape, word) % (1 << bits) for word in memory.init]
                word = lookup(m, port.addr, contents, bits)
            if port.domain != "comb":
                assert not port.transparent_for
                latched = Signal(bits, reset_less=True)
                m.d.sync += latched.eq(Mux(port.en, word, latched))
                word = latched
            m.d.comb += port.data.eq(word)
        return m

    def _word(self, m: Module, memory: Memory, address: Any) -> Any:
        kept = Signal(Shape.cast(memory.shape).width, reset_less=True)
        word = Mux(self._proof.first, self._proof.free(len(kept)), kept)
        m.d.sync += kept.eq(word)
        for port in memory.write_ports:
            data, lane = Value.cast(port.data), len(kept) // len(port.en)
            for number, enabled in enumerate(port.en):
                with m.If(enabled & (port.addr == address)):
                    m.d.sync += kept.word_select(number, lane).eq(data.word_select(number, lane))
        return word


def read(words: Sequence[tuple[Any, Any]], address: Any, otherwise: Any = 0) -> Any:
    """The word at `address`, of those that are modelled."""
    for place, word in words:
        otherwise = Mux(address == place, word, otherwise)
    return otherwise


def is_modelled(words: Sequence[tuple[Any, Any]], address: Any) -> Any:
    return Cat(address == place for place, _ in words).any()


def _number(shape: Any, word: Any) -> int:
    return int(word if isinstance(word, int) else Const.cast(shape.const(word)).value)
