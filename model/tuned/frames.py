"""The operations on samples: taking them in, levelling them, and adding up their energy."""

import numpy as np

from vibzip.model.dsp.fixed import WORD_MAX
from vibzip.model.format1.layout import BASELINE_BITS, GAINS, UNITY_GAIN
from vibzip.model.jit.native import kernel
from vibzip.model.tuned.machine import Machine, Register

ENERGY_BITS = 48
OCTAVE = 256
"""Logarithms count in these to a factor of two."""


@kernel
def begin(node: Machine) -> int:
    """Wait for a segment's first sample, and give the number of channels."""
    node.registers[Register.RECEIVED] = 0
    return int(node.registers[Register.CHANNELS])


@kernel
def configure(node: Machine, bits: int) -> None:
    """The lengths of a block and, four bits up, of a frame, as powers of two."""
    node.registers[Register.BLOCK_BITS] = bits & 15
    node.registers[Register.FRAME_BITS] = bits >> 4


@kernel
def receive(node: Machine, address: int) -> int:
    """Take in a frame of every channel. Gives twice the segment's samples, plus 1 if it ended."""
    registers = node.registers
    channels, before = registers[Register.CHANNELS], registers[Register.RECEIVED]
    after = min(before + (1 << registers[Register.FRAME_BITS]), registers[Register.OFFERED])
    frame, slot = node.samples[before * channels : after * channels], node.ring[address:]
    for index in range(len(frame)):
        slot[index] = frame[index]
    registers[Register.RECEIVED] = after
    return int(2 * after + (after == registers[Register.OFFERED]))


@kernel
def seek(node: Machine, address: int) -> None:
    node.registers[Register.SOURCE] = address


@kernel
def set_baseline(node: Machine, value: int) -> None:
    node.registers[Register.BASELINE] = value


@kernel
def set_slope(node: Machine, value: int) -> None:
    node.registers[Register.SLOPE] = value


@kernel
def set_gain(node: Machine, gain: int) -> None:
    node.registers[Register.GAIN] = gain


@kernel
def scan(node: Machine, count: int) -> int:
    """Copy one channel's samples to the work memory, less the baseline and times the gain.

    Gives their sum, and adds to the energy. The firmware sees to it that they fit 16 bits.
    """
    registers = node.registers
    channels, pointer = registers[Register.CHANNELS], registers[Register.POINTER]
    baseline, slope = np.int32(registers[Register.BASELINE]), np.int32(registers[Register.SLOPE])
    source, target = node.ring[registers[Register.SOURCE] :], node.work[pointer:]
    shift = np.int32(GAINS - 1 - registers[Register.GAIN])
    for index in range(count):
        target[index] = source[np.uint64(index * channels)]
    total = energy = 0
    for index in range(count):
        residue = np.int32(target[index] - (np.int32(baseline + index * slope) >> BASELINE_BITS))
        target[index] = value = np.int32(residue << GAINS - 1 - UNITY_GAIN) >> shift
        total += int(value)
        energy += int(value) * int(value)
    registers[Register.SOURCE] += count * channels
    registers[Register.BASELINE] += count * slope
    registers[Register.POINTER] += count
    registers[Register.ENERGY] += energy
    return total


@kernel
def extremes(node: Machine) -> int:
    """Of one scan from address 0: the peak, and 16 bits up, how many were at full scale."""
    peak = clipped = 0
    for value in node.work[: node.registers[Register.POINTER]]:
        peak = max(peak, abs(value))
        clipped += (value == WORD_MAX) | (value < -WORD_MAX)
    return clipped << 16 | peak


@kernel
def point(node: Machine, address: int) -> None:
    node.registers[Register.POINTER] = address


@kernel
def fill(node: Machine, argument: int) -> None:
    """Write the argument's upper half as many times as its lower half says."""
    pointer, count = node.registers[Register.POINTER], argument & 0xFFFF
    node.work[pointer : pointer + count] = argument >> 16
    node.registers[Register.POINTER] += count


@kernel
def measure(node: Machine, count: int) -> None:
    """Add `count` words of a frame to the energy: a bin in every block, then the next bin."""
    registers = node.registers
    block, pointer = 1 << registers[Register.BLOCK_BITS], registers[Register.POINTER]
    spread = registers[Register.FRAME_BITS] - registers[Register.BLOCK_BITS]
    energy = 0
    for number in range(1 << spread):
        bins = node.work[pointer + number * block :]
        for index in range(count >> spread):
            energy += bins[index] * bins[index]
    registers[Register.POINTER] += count >> spread
    registers[Register.ENERGY] += energy


@kernel
def normalise(node: Machine) -> int:
    """Clear the energy. Gives its top bit's place, and below that its next eight bits; 0 for 0."""
    energy, place = max(node.registers[Register.ENERGY], 1), 0
    for shift in (32, 16, 8, 4, 2, 1):
        place += shift * (energy >> place + shift > 0)
    node.registers[Register.ENERGY] = 0
    return int(place * OCTAVE + (energy << 8 >> place & OCTAVE - 1))


@kernel
def drain(node: Machine) -> int:
    """Shift the top 16 bits out of the energy."""
    energy = node.registers[Register.ENERGY]
    node.registers[Register.ENERGY] = (energy & (1 << ENERGY_BITS - 16) - 1) << 16
    return int(energy >> ENERGY_BITS - 16)


@kernel
def store(node: Machine, value: int) -> None:
    """Keep 32 bits in two words of the work memory."""
    node.work[node.registers[Register.POINTER]] = value
    node.registers[Register.POINTER] += 2


@kernel
def fetch(node: Machine) -> int:
    node.registers[Register.POINTER] += 2
    return int(node.work[node.registers[Register.POINTER] - 2])
