"""What a node is loaded with: a model, set up for one stream at one quality."""

from vibzip.model.codecs.base import Model
from vibzip.model.codecs.raw import RAW, Raw
from vibzip.model.codecs.serialised import fingerprint_of
from vibzip.model.errors import InputError
from vibzip.model.format1 import generic
from vibzip.model.format1.description import Description
from vibzip.model.format1.models import Tuned
from vibzip.model.sensors.sensors import AXES, Sensor
from vibzip.model.sensors.station import Station
from vibzip.model.stream import packets
from vibzip.model.tuned.setup import Cap, Setup

_USUAL_PAYLOAD = packets.payload_size(packets.DEFAULT_SIZE)


def set_up(
    model: Model,
    description: Description,
    payload_size: int,
    prd: float | None,
    bitrate: float | None,
    *,
    report_bytes: int = 0,
) -> Model:
    """A tuned model as a `Setup`, and any other as it is.

    The cap leaves room for records of the description and `report_bytes` more.
    """
    if isinstance(model, Tuned):
        sizes = len(description.names), payload_size, len(description.to_bytes()) + report_bytes
        return Setup(
            model=model,
            rate=description.rate,
            prd=model.prd if prd is None else prd,
            length=description.length,
            cap=None if bitrate is None else Cap(bitrate, *sizes),
        )
    if prd is not None or bitrate is not None:
        fixed = "is lossless" if model.geometry == RAW else "has its quality fixed by training"
        raise InputError(f"{model.geometry} {fixed}; --prd and --bitrate are for the tuned codecs")
    return model


def station_for(
    sensor: Sensor,
    model: Model | None = None,
    *,
    range_g: int | None = None,
    payload_size: int = _USUAL_PAYLOAD,
    prd: float | None = None,
    bitrate: float | None = None,
) -> Station:
    """By default the generic `mdct`, at the sensor's widest range."""
    model = generic.mdct() if model is None else model
    require_sensing(model)
    fingerprint, units = fingerprint_of(model), ("g",) * len(AXES)
    description = Description(model.geometry, fingerprint, 0, sensor.rate, 0, AXES, units)
    # A cap allows for the longest notes. What a sensor's short ones leave is room for its reports.
    setup = set_up(model, description, payload_size, prd, bitrate)
    assert isinstance(setup, Setup | Raw)
    range_g = sensor.default_range if range_g is None else range_g
    return Station(sensor=sensor, range_g=range_g, setup=setup, fingerprint=fingerprint)


def require_sensing(model: Model) -> None:
    """Refuse a model that needs a host to scale its samples."""
    if not isinstance(model, Tuned | Raw):
        raise InputError(f"a sensor node runs mdct, the tuned aedcst or raw, not {model.geometry}")
