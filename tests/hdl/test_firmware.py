"""The compiled firmware in the emulator, on the operations' models, at the extremes.

The golden model runs the firmware in 64 bits, and the controller in 32.
"""

from dataclasses import replace
from inspect import signature

import numpy as np
import pytest

from vibzip.hdl.controller import compile_program
from vibzip.model.codecs.lapped.config import PRDS
from vibzip.model.dsp.fixed import WORD_MAX, WORD_MIN
from vibzip.model.format1.layout import COST_BITS, PROBABILITY_BITS
from vibzip.model.format1.tables import ONE
from vibzip.model.format1.wire import LONGEST_SEGMENT
from vibzip.model.jit.native import plain
from vibzip.model.tuned import frames
from vibzip.model.tuned.encoder import Encoder, first_words, machine
from vibzip.model.tuned.firmware.program import OPERATIONS, main
from vibzip.model.tuned.machine import Register
from vibzip.sim.emulator import Emulator
from vibzip.sim.tuned_stimuli import FOLDED, capped, extreme_setup, hard_signals, mdct, usual_setup

pytestmark = pytest.mark.slow
TAKES_ARGUMENT = [len(signature(plain(each)).parameters) > 1 for each in OPERATIONS]


@pytest.fixture(scope="module")
def firmware():
    return compile_program(main, OPERATIONS, first_words(usual_setup(FOLDED)))


def check(firmware, setup, segments):
    words, node, golden = first_words(setup).tolist(), machine(setup), Encoder(setup)
    emulator = Emulator(replace(firmware, data=(*words, *firmware.data[len(words) :])))
    number, argument = emulator.resume()
    for counts in segments:
        node.samples[: counts.size] = counts.ravel()
        node.registers[[Register.OFFERED, Register.CHANNELS, Register.SENT]] = *counts.shape, 0
        while True:
            result = OPERATIONS[number](node, *[argument] * TAKES_ARGUMENT[number])
            number, argument = emulator.resume(result)
            if OPERATIONS[number] is frames.begin:
                break
        owners, data = np.divmod(node.output[: node.registers[Register.SENT]], 256)
        for channel, packed in enumerate(golden(counts)):
            assert bytes(data[owners == channel].tolist()) == packed.content


@pytest.mark.parametrize("make", [usual_setup, extreme_setup])
@pytest.mark.parametrize(
    ("geometry", "rate", "prd", "bits"),
    [
        (mdct(64), 600.0, None, None),
        (mdct(64), 600.0, PRDS[1], 0.05),
        (mdct(2048), 100.0, None, None),
        (mdct(2048), 1e6, PRDS[0], None),
        (mdct(2048), 1e6, PRDS[1], None),
        (FOLDED, 12_800.0, PRDS[0], 0.05),
        (FOLDED, 12_800.0, None, 0.05),
    ],
    ids=str,
)
def test_no_value_leaves_32_bits(firmware, make, geometry, rate, prd, bits):
    """Each signal is a jump from the one before. The shortest recording gets the finest steps."""
    setup = replace(make(geometry, rate, prd), length=1)
    signals = hard_signals(2 * setup.frame + 1).values()
    check(firmware, capped(setup, 1, bits) if bits else setup, [x[:, None] for x in signals])


def test_nor_do_the_sums_of_the_longest_segment(firmware):
    counts = np.full((LONGEST_SEGMENT, 2), (WORD_MIN, WORD_MAX), np.int16)
    check(firmware, usual_setup(mdct(2048), 1e6), [counts])


def test_nor_does_the_error_of_a_table_that_shuns_zero(firmware):
    """At the coarsest steps it makes errors far larger than the signal."""
    setup, dearest = usual_setup(mdct(1024)), (1 << COST_BITS) - 1 << PROBABILITY_BITS
    rungs = np.array([dearest | ONE - 1, 1, dearest | 1, dearest | 1], np.uint16)
    model = replace(setup.model, tables=np.resize(rungs, setup.model.tables.shape))
    setup = capped(replace(setup, model=model), 1, bits=1.1)
    check(firmware, setup, [hard_signals(1024)["noise"][:, None]])
