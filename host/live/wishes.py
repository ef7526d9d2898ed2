"""What the user wants of a node's stream, and how the node is brought to send that."""

import time
from dataclasses import dataclass

from vibzip.host import model_file
from vibzip.host.codecs.versions import codec_of
from vibzip.host.container.journal import sensor_of
from vibzip.host.live.connection import Connection
from vibzip.model.codecs import serialised
from vibzip.model.codecs.base import Model
from vibzip.model.codecs.lapped.config import check_prd
from vibzip.model.codecs.loading import require_sensing, station_for
from vibzip.model.codecs.raw import RAW, Raw
from vibzip.model.errors import DeviceError, InputError
from vibzip.model.format1 import generic
from vibzip.model.sensors.reports import REPORT_BYTES, Report
from vibzip.model.sensors.sensors import AXES
from vibzip.model.sensors.station import Station
from vibzip.model.stream import commands, packets
from vibzip.model.stream.commands import Acknowledgement
from vibzip.model.stream.description import Description
from vibzip.model.stream.geometry import Geometry, Transform
from vibzip.model.stream.link import require_able
from vibzip.model.stream.packets import Kind

WAKING_SECONDS = 8.0
"""A node with a sensor reports once a second, but a simulated one's seconds may be long."""


class NoSensor(DeviceError):
    """The node answers, and has no sensor to stream from."""


@dataclass(frozen=True)
class Wishes:
    model: Model | None = None
    codec: str | None = None
    prd: float | None = None
    bitrate: float | None = None
    packet: int | None = None

    def __post_init__(self) -> None:
        check_prd(self.prd)
        if self.packet is not None:
            packets.payload_size(self.packet)
        if self.model or self.codec:
            require_sensing(model_file.gateware_model(self.model, self.codec))

    def are_met(self, description: Description) -> bool:
        """A stream does not state its quality or its cap, so those are never taken for met."""
        if (self.prd, self.bitrate, self.packet) != (None, None, None):
            return False
        if self.model:
            return serialised.fingerprint_of(self.model) == description.model
        return self.codec in (None, description.geometry.codec)

    def model_of(self, description: Description) -> Model | None:
        """The one that decodes such a stream, if it is at hand."""
        if self.model and serialised.fingerprint_of(self.model) == description.model:
            return self.model
        return codec_of(description).built_in(description.model)

    def _choose(self, built: Geometry, streaming: Description | None) -> Model:
        if self.model:
            return self.model
        if self.codec not in (None, built.codec):
            return model_file.gateware_model(None, self.codec)
        keeps = streaming and not self.codec
        if streaming and keeps and (streaming.geometry != RAW or not (self.prd or self.bitrate)):
            if model := codec_of(streaming).built_in(streaming.model):
                return model
            raise InputError(
                f"the node runs the trained model {streaming.model.hex()}, and changing its "
                "settings loads a model anew; give that one with --model, or a --codec"
            )
        if built.transform == Transform.MDCT:
            return generic.mdct(min(built.block, generic.BLOCK))
        return generic.folded() if built.is_tuned else Raw()

    def configure(
        self,
        connection: Connection,
        identity: Acknowledgement,
        report: Report | None = None,
        streaming: Description | None = None,
    ) -> Station:
        """Start the node's stream afresh. All that can be refused is, before a stream is ended."""
        require_able(identity, RAW, len(AXES) if report else 1)
        model = self._choose(Geometry.from_bytes(identity.geometry), streaming)
        require_able(identity, model.geometry, 1)
        payload_size = connection.payload_size or packets.payload_size(packets.DEFAULT_SIZE)
        if self.packet is not None:
            payload_size = packets.payload_size(self.packet)
        report = report or _wake(connection, payload_size)
        if not (sensor := sensor_of(report)):
            raise DeviceError("the node has a sensor that this vibzip does not know; upgrade it")

        station = station_for(
            sensor,
            model,
            range_g=report.range_g,
            payload_size=payload_size,
            prd=self.prd,
            bitrate=self.bitrate,
        )
        connection.link.greet(commands.start_station(station, payload_size))
        connection.link.instruct(commands.configure(station))
        return station


def _wake(connection: Connection, payload_size: int) -> Report:
    """Only a report says which sensor a node has, and an idle one sends none."""
    connection.link.greet(commands.start(len(AXES), payload_size, raw=True, sensor=True))
    deadline = time.monotonic() + WAKING_SECONDS
    while time.monotonic() < deadline:
        # The description before it may be half of one load and half of another.
        if (record := connection.listen()) and record.kind == Kind.RECORD:
            return Report.from_bytes(record.content[-REPORT_BYTES:])
    raise NoSensor("the node's bitstream has no sensor; run vibzip build with --sensor")
