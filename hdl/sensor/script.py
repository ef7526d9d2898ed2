"""A sensor's tables, as the steps that the reader takes."""

import enum
import math
from typing import NamedTuple

from vibzip.model.sensors.sensors import AXES, Registers, Sensor

PATIENCE_BITS = 6
"""A WAIT lasts 2 to this power samples, and so many equal samples are taken for a stuck sensor."""
LONGEST = 256
_BOOT_SECONDS = 0.010
"""BOOT_TIME in ST's examples. ADI's driver waits 1 ms after a reset."""
_SETTLING_SECONDS = 0.020
"""For the first sample, and for the filters to forget the start."""


class Op(enum.IntEnum):
    """Those from SEND on move a byte. The sensor is selected from HOLD on."""

    PAUSE = 0
    WAIT = 1
    AWAIT = 2
    """For the next sample."""
    JUDGE = 3
    """Whether the sample just read differs from the one before."""
    JUMP = 4
    HOLD = 7
    """Keeps the select's edges apart from the clock's."""
    SEND = 8
    IGNORE = 9
    EXPECT_IDENTITY = 10
    EXPECT_SETUP = 11
    KEEP = 12
    """A count's first byte. The operand numbers the sample's bytes."""
    EMIT = 13
    """Its second."""


class Step(NamedTuple):
    operand: int
    op: Op


def script(sensor: Sensor, range_g: int) -> list[Step]:
    """Start the sensor, then loop: each sample is followed by the check of one register."""

    def transaction(command: int, steps: list[Step], then: Op = Op.PAUSE) -> list[Step]:
        steps = [Step(command, Op.SEND), *steps]
        hold = Step(0, Op.HOLD)
        return [*([hold, *steps] if sensor.spi_mode else [*steps, hold]), Step(0, then)]

    def write(registers: Registers) -> list[Step]:
        each = (transaction(sensor.write_command(at), [Step(x, Op.SEND)]) for at, x in registers)
        return [step for steps in each for step in steps]

    def expect(registers: Registers, op: Op) -> list[list[Step]]:
        return [transaction(sensor.read_command(at), [Step(x, op)]) for at, x in registers]

    def read(then: Op) -> list[Step]:
        steps = []
        for axis in range(len(AXES)):
            steps += [Step(2 * axis, Op.KEEP), Step(2 * axis + 1, Op.EMIT)]
            steps += [Step(0, Op.IGNORE)] * (sensor.axis_bytes - 2)
        return transaction(sensor.read_command(sensor.data_register, burst=True), steps, then)

    def wait(seconds: float) -> list[Step]:
        # The first may find its count already under way.
        return [Step(0, Op.WAIT)] * (1 + math.ceil(seconds * sensor.rate / (1 << PATIENCE_BITS)))

    identity = expect(sensor.identity, Op.EXPECT_IDENTITY)
    setup = expect(sensor.setup(range_g) + sensor.untouched, Op.EXPECT_SETUP)
    steps = wait(_BOOT_SECONDS) + [step for check in identity for step in check]
    steps += write(sensor.reset) + wait(_BOOT_SECONDS) + write(sensor.setup(range_g))
    steps += [step for check in setup for step in check] + wait(_SETTLING_SECONDS)
    # The ADXL345's ready stays high until it is read, and may do so if a sample lands in the read.
    steps += 2 * read(Op.PAUSE)
    loop = len(steps)
    for check in identity + setup:
        steps += [Step(0, Op.AWAIT), *read(Op.JUDGE), *check]
    steps.append(Step(loop, Op.JUMP))
    assert len(steps) <= LONGEST
    return steps
