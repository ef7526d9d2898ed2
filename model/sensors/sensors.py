"""The accelerometers, as data from their makers' drivers. None was tried on a device.

Those are ST's iis3dwb-pid, ADI's no-OS (adxl355 and adxl345) and Linux's IIO. The names in the
comments are theirs.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from vibzip.model.errors import InputError

AXES = ("x", "y", "z")
Registers = tuple[tuple[int, int], ...]
"""Addresses and values."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Sensor:
    code: int
    """What a report knows it by."""
    name: str
    rate: float
    """The nominal one. A real part's is a few percent off."""
    scales: Mapping[int, tuple[int, float]]
    """For each range in g: the value that selects it, and the g in the sensor's own count."""
    dropped_bits: int = 0
    """The lowest, which are cut off to leave 16."""

    spi_mode: int
    spi_hz: float
    """The fastest clock that it takes."""
    address_shift: int = 0
    read_flag: int
    burst_flag: int = 0

    identity: Registers
    reset: Registers
    """Written first. The part is then left alone for a while."""
    settings: tuple[tuple[int, int | None], ...]
    """Written in this order, and read back. None stands for the range's value."""
    untouched: Registers = ()
    """Only read back: the reset must have left them so."""

    data_register: int
    axis_bytes: int = 2
    byte_order: Literal["little", "big"] = "little"

    @property
    def ranges(self) -> tuple[int, ...]:
        """Each is ± so many g."""
        return tuple(sorted(self.scales))

    @property
    def default_range(self) -> int:
        """The widest, since clipping does more harm than coarse counts."""
        return self.ranges[-1]

    def g_per_count(self, range_g: int) -> float:
        """Of the 16 bits that are kept."""
        return self._scale(range_g)[1] * (1 << self.dropped_bits)

    def setup(self, range_g: int) -> Registers:
        chosen = self._scale(range_g)[0]
        return tuple((at, chosen if value is None else value) for at, value in self.settings)

    def write_command(self, address: int) -> int:
        return address << self.address_shift

    def read_command(self, address: int, *, burst: bool = False) -> int:
        return address << self.address_shift | self.read_flag | self.burst_flag * burst

    def _scale(self, range_g: int) -> tuple[int, float]:
        if range_g not in self.scales:
            choices = ", ".join(map(str, self.ranges))
            raise InputError(f"the {self.name} has no range of {range_g} g; choose from {choices}")
        return self.scales[range_g]


_IIS3DWB = Sensor(
    code=1,
    name="iis3dwb",
    rate=26_667.0,
    # CTRL1_XL: xl_en = 5, and fs_xl, whose codes are not in the order of the ranges. lpf2_xl_en
    # stays 0: ST's polling example sets it, for a 267 Hz low-pass that removes the bearing band.
    scales={2: (0xA0, 0.061e-3), 4: (0xA8, 0.122e-3), 8: (0xAC, 0.244e-3), 16: (0xA4, 0.488e-3)},
    spi_mode=3,
    spi_hz=10e6,
    read_flag=0x80,
    identity=((0x0F, 0x7B),),  # WHO_AM_I
    reset=((0x12, 0x01),),  # CTRL3_C: sw_reset
    settings=(
        (0x12, 0x44),  # CTRL3_C: bdu, if_inc
        (0x13, 0x0C),  # CTRL4_C: drdy_mask, i2c_disable
        (0x0B, 0x80),  # COUNTER_BDR_REG1: dataready_pulsed
        (0x0D, 0x01),  # INT1_CTRL: int1_drdy_xl
        (0x10, None),
    ),
    untouched=((0x15, 0x00), (0x17, 0x00)),  # CTRL6_C: all three axes. CTRL8_XL: no high-pass
    data_register=0x28,
)

_ADXL355 = Sensor(
    code=2,
    name="adxl355",
    rate=4_000.0,
    scales={2: (0x81, 3.9e-6), 4: (0x82, 7.8e-6), 8: (0x83, 15.6e-6)},  # RANGE
    dropped_bits=4,
    spi_mode=0,
    spi_hz=10e6,
    address_shift=1,
    read_flag=0x01,
    identity=((0x00, 0xAD), (0x01, 0x1D), (0x02, 0xED)),  # DEVID_AD, DEVID_MST, PARTID
    reset=((0x2F, 0x52),),
    settings=(
        (0x2C, None),
        (0x28, 0x00),  # FILTER: 4,000 Hz, no high-pass. It can be changed only in standby
        (0x2D, 0x00),  # POWER_CTL: measure, with DRDY on
    ),
    data_register=0x08,
    axis_bytes=3,
    byte_order="big",
)

_ADXL345 = Sensor(
    code=3,
    name="adxl345",
    rate=3_200.0,
    # DATA_FORMAT: FULL_RES, in which a narrower range has no finer counts.
    scales={16: (0x0B, 3.9e-3)},
    spi_mode=3,
    spi_hz=5e6,
    read_flag=0x80,
    burst_flag=0x40,
    identity=((0x00, 0xE5),),  # DEVID
    # It has no reset. So it is put in standby, and all that an earlier user may have left is set.
    reset=((0x2D, 0x00), (0x1E, 0x00), (0x1F, 0x00), (0x20, 0x00)),  # POWER_CTL, the offsets
    settings=(
        (0x31, None),
        (0x2C, 0x0F),  # BW_RATE: 3,200 Hz
        (0x38, 0x00),  # FIFO_CTL: bypass
        (0x2F, 0x00),  # INT_MAP: all to INT1
        (0x2E, 0x80),  # INT_ENABLE: DATA_READY
        (0x2D, 0x08),  # POWER_CTL: measure
    ),
    data_register=0x32,
)

SENSORS = {each.name: each for each in (_IIS3DWB, _ADXL355, _ADXL345)}


def sensor(name: str) -> Sensor:
    if name not in SENSORS:
        raise InputError(f"there is no sensor {name!r}; choose from {', '.join(SENSORS)}")
    return SENSORS[name]
