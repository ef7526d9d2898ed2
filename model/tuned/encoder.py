"""The golden model of a tuned encoder: the firmware, running on the operations' models."""

import numpy as np

from vibzip.model.dsp import products
from vibzip.model.format1 import layout
from vibzip.model.format1.models import Folded
from vibzip.model.jit.native import entry
from vibzip.model.stream.segments import Packed
from vibzip.model.tuned import range_coder, trellis
from vibzip.model.tuned.firmware import program
from vibzip.model.tuned.firmware.words import SETTINGS, Word
from vibzip.model.tuned.machine import MACHINE, PRIOR, Machine, Register, histories
from vibzip.model.tuned.setup import Setup, region_bits


def first_words(setup: Setup) -> np.ndarray:
    """The controller's memory at power-up."""
    words = np.zeros(Word.END, np.int64)
    words[:SETTINGS], words[Word.REGION_BITS] = setup.settings(), region_bits(setup.geometry)
    words[Word.HISTORIES] = histories(1 << region_bits(setup.geometry), setup.geometry.block)
    return words


def machine(setup: Setup) -> Machine:
    model, node = setup.model, np.zeros(1, MACHINE).view(np.recarray)[0]
    node.words[: Word.END] = first_words(setup)
    node.region, node.states = 1 << region_bits(setup.geometry), model.states
    node.table[:] = model.tables[setup.tuning]
    node.work[PRIOR:][: setup.geometry.block] = model.priors[setup.tuning]
    node.window[: setup.geometry.block] = layout.block_window(
        setup.geometry.block, model.window_points
    )
    if isinstance(model, Folded):
        node.weights[:], node.shift = products.paired(model.weights), model.shift
    _tabulate(node)
    return node


@entry
def _tabulate(node: Machine) -> None:
    trellis.price_branches(node)
    trellis.tabulate_turns(node)
    range_coder.spell_small_levels(node)


@entry
def _segment(node: Machine, interleaved: np.ndarray, channels: int, afresh: bool) -> int:
    """Run the firmware on one segment of every channel. Returns the bytes that it sent."""
    registers = node.registers
    for index in range(len(interleaved)):
        node.samples[index] = interleaved[index]
    registers[Register.SENT], registers[Register.CHANNELS] = 0, channels
    registers[Register.OFFERED] = len(interleaved) // channels
    if afresh:
        node.words[Word.STARTED] = 0
    program.segment(node)
    return registers[Register.SENT]


class Encoder:
    """Turns each segment's counts into bytes. It lasts for a stream, since the control does."""

    def __init__(self, setup: Setup) -> None:
        self._node = machine(setup)

    def __call__(self, counts: np.ndarray, afresh: bool = False) -> list[Packed]:
        """One segment of every channel, from (samples, channels)."""
        channels = counts.shape[1]
        size = _segment(self._node, counts.ravel().astype(np.int16), channels, bool(afresh))
        sent = self._node.output[:size]
        return Packed.split(sent, sent >> 8, channels)
