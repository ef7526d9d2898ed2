"""The golden model of a tuned encoder: the firmware, running on the operations' models."""

from collections.abc import Sequence
from itertools import pairwise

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
def _segments(node: Machine, counts: np.ndarray, plans: np.ndarray, ends: np.ndarray) -> None:
    """A plan is a length, the channels, and whether to start afresh. The output runs on."""
    registers = node.registers
    registers[Register.SENT] = 0
    for number in range(len(plans)):
        length, channels = plans[number, 0], plans[number, 1]
        for channel in range(channels):
            for index in range(length):
                node.samples[np.uint64(index * channels + channel)] = counts[index]
            counts = counts[length:]
        registers[Register.OFFERED], registers[Register.CHANNELS] = length, channels
        if plans[number, 2]:
            node.words[Word.STARTED] = 0
        program.segment(node)
        ends[number] = registers[Register.SENT]


class Encoder:
    """Turns each segment's counts into bytes. It lasts for a stream, since the control does."""

    def __init__(self, setup: Setup) -> None:
        self._node = node = machine(setup)
        # A record is slow to give its fields.
        self._output, self._room, self._frame = node.output, len(node.samples), setup.frame

    def __call__(self, counts: np.ndarray, afresh: bool = False) -> list[Packed]:
        """One segment of every channel, from (samples, channels)."""
        return self.pack([(counts, afresh)])[0]

    def pack(self, segments: Sequence[tuple[np.ndarray, bool]]) -> list[list[Packed]]:
        """The same for several in a row, in one compiled call."""
        plans = np.array([(*counts.shape, afresh) for counts, afresh in segments], np.int64)
        rows = np.concatenate([counts.T.ravel() for counts, _ in segments]).astype(np.int16)
        # The output has room for so many samples, in whole frames.
        padded = (-(-plans[:, 0] // self._frame) * self._frame) @ plans[:, 1]
        if padded > self._room and len(segments) > 1:
            half = len(segments) // 2
            return self.pack(segments[:half]) + self.pack(segments[half:])
        ends = np.empty(len(plans), np.int64)
        _segments(self._node, rows, plans, ends)
        parts = (self._output[start:end] for start, end in pairwise([0, *ends.tolist()]))
        return [
            Packed.split(sent, sent >> 8, channels)
            for sent, channels in zip(parts, plans[:, 1].tolist(), strict=True)
        ]
