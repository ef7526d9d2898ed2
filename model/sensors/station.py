"""All that a node with a sensor needs in order to stream by itself."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from vibzip.model.codecs.base import Model
from vibzip.model.codecs.raw import Raw
from vibzip.model.errors import InputError
from vibzip.model.format1.description import Description
from vibzip.model.format1.layout import SMALLEST_BUDGET
from vibzip.model.sensors.reports import Fault, Report
from vibzip.model.sensors.sensors import AXES, Sensor
from vibzip.model.stream import segments
from vibzip.model.stream.geometry import Geometry
from vibzip.model.stream.parameters import Parameters, Table

if TYPE_CHECKING:
    from vibzip.model.tuned.setup import Setup

GRID_STEP = 64
"""Every segment's length is a multiple of this, unless it was cut short."""
PRESSURES = 32
"""The steps in which a node tells how full its FIFO is."""
_EASY_PRESSURES = 3
_FIRST_BITS, _SQUEEZE = 5, 0.8
"""The bits a sample at the first pressure that counts, and the share that each step leaves."""
_FINGERPRINT_BYTES = 8


@dataclass(frozen=True, eq=False, kw_only=True)
class Station(Model):
    """A bitstream fixes `sensor` and `range_g`. The host can replace the rest over the link."""

    sensor: Sensor
    range_g: int
    setup: "Setup | Raw"
    """A `Setup` is for the sensor's nominal rate."""
    fingerprint: bytes
    """Of the model."""

    def __post_init__(self) -> None:
        self.sensor.g_per_count(self.range_g)
        if not isinstance(self.setup, Raw):
            if not self.setup.geometry.is_tuned:
                raise InputError("a sensor node runs mdct, the tuned aedcst or raw")
            if self.setup.rate != self.sensor.rate:
                raise InputError(
                    f"the {self.sensor.name} needs a setup for {self.sensor.rate:g} Hz"
                )
        if len(self.fingerprint) != _FINGERPRINT_BYTES:
            raise InputError(f"a model's fingerprint has {_FINGERPRINT_BYTES} bytes")

    @property
    def geometry(self) -> Geometry:
        return self.setup.geometry

    @property
    def is_raw(self) -> bool:
        return isinstance(self.setup, Raw)

    @property
    def description(self) -> Description:
        units = ("g",) * len(AXES)
        return Description(self.geometry, self.fingerprint, 0, self.sensor.rate, 0, AXES, units)

    @property
    def segment_length(self) -> int:
        """Segments start at its multiples."""
        hop = GRID_STEP if isinstance(self.setup, Raw) else self.setup.frame
        return segments.segment_length(self.sensor.rate, hop)

    @property
    def budgets(self) -> np.ndarray:
        """The bytes that a channel may make of a frame at each pressure, or 0 for no cap."""
        budgets = np.zeros(PRESSURES, np.int16)
        if not isinstance(self.setup, Raw):
            budgets[:] = own = self.setup.budget
            budget = self.setup.frame * _FIRST_BITS // 8
            for pressure in range(_EASY_PRESSURES, PRESSURES):
                budgets[pressure] = min(budget, own or budget)
                budget = max(int(budget * _SQUEEZE), SMALLEST_BUDGET)
        return budgets

    def parameters(self) -> Parameters:
        own: Parameters = {
            Table.DESCRIPTION: np.frombuffer(self.description.to_bytes(), np.uint8),
            Table.BUDGETS: self.budgets,
            Table.SEGMENT_LENGTH: np.array([self.segment_length]),
        }
        return self.setup.parameters() | own

    def report(
        self, clock_hz: float, ticks: int = 0, dropped: int = 0, fault: Fault = Fault.NONE
    ) -> Report:
        sensor, scale = self.sensor, self.sensor.g_per_count(self.range_g)
        fixed = sensor.code, self.range_g, sensor.dropped_bits, scale, round(clock_hz)
        return Report(*fixed, ticks, dropped, fault)
