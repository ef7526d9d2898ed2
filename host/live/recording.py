"""Records a sensor node for as long as it takes, through lost ports, faults and restarts."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from numbers import Real

from vibzip.host import model_file
from vibzip.host.codecs.versions import read_record
from vibzip.host.container.boot import Boot
from vibzip.host.container.journal import explain
from vibzip.host.live.connection import Connection, Stopped
from vibzip.host.live.meter import Meter, Summary
from vibzip.host.live.recorder import Recorder
from vibzip.host.live.shelf import Shelf
from vibzip.host.live.wishes import Wishes
from vibzip.host.output import PathLike
from vibzip.model.codecs.base import Model
from vibzip.model.errors import DeviceError, InputError
from vibzip.model.sensors.reports import Fault, Report
from vibzip.model.stream.commands import BAUD, Acknowledgement
from vibzip.model.stream.description import Description
from vibzip.model.stream.packets import Kind
from vibzip.model.stream.segments import Segment

REPORT_SECONDS = 3.0
"""A node with a sensor reports about once a second, whatever else happens."""
PATIENCE_SECONDS = 15.0
RETRY_SECONDS = 0.5


def record(
    port: str,
    path: PathLike,
    *,
    duration: float | None = None,
    rotate: float | None = 3600,
    baud: int = BAUD,
    model: Model | PathLike | None = None,
    codec: str | None = None,
    prd: float | None = None,
    bitrate: float | None = None,
    packet: int | None = None,
    show_progress: bool = False,
) -> Summary:
    """Record the sensor node on `port`, for `duration` seconds of signal or until Ctrl-C.

    `path` is the first file. Every `rotate` seconds (0 for never), and after a lost port or a
    node's restart, another begins beside it, with the UTC time in its name.

    It only listens, unless the node is idle or the options, which are those of `encode`, ask for
    another stream. It gives up if no samples come at first, or with a `duration`, if none come for
    as long as is left to record.
    """
    for name, seconds in ("duration", duration), ("rotate", rotate or None):
        if seconds is not None and not (isinstance(seconds, Real) and 0 < seconds < math.inf):
            raise InputError(f"--{name} must be a number of seconds, above zero")
    loaded = None if model is None else model_file.gateware_model(model, None)
    wishes, shelf = Wishes(loaded, codec, prd, bitrate, packet), Shelf(path)
    meter = Meter(show_progress)
    meter.summary.files = shelf.paths
    recorder = Recorder(shelf, meter, wishes.model_of, duration, rotate)
    with _stopping() as stop, suppress(Stopped):
        try:
            _Watch(port, wishes, recorder, meter).run(baud, stop)
        finally:
            meter.close()
            recorder.leave()
    return meter.summary


@contextmanager
def _stopping() -> Iterator[threading.Event]:
    """An exception could strike in the middle of an entry, so the signals only ask for the end."""
    stop = threading.Event()
    main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if main else ()
    earlier = [signal.signal(number, lambda *_: stop.set()) for number in numbers]
    try:
        yield stop
    finally:
        for number, handler in zip(numbers, earlier, strict=True):
            signal.signal(number, handler)


class _GivingUp(DeviceError):
    pass


class _Watch:
    """Keeps the port open, and the node streaming what is wished."""

    def __init__(self, port: str, wishes: Wishes, recorder: Recorder, meter: Meter) -> None:
        self._port, self._wishes, self._recorder, self._meter = port, wishes, recorder, meter
        self._seconds, self._progressed = 0.0, time.monotonic()
        self._configured = self._ever_configured = self._waited = False
        self._trouble = ""

    def run(self, baud: int, stop: threading.Event) -> None:
        while not (self._recorder.done or stop.is_set()):
            try:
                with Connection(self._port, baud, stop) as connection:
                    self._listen(connection)
            except DeviceError as error:
                # At first a fault is likely the user's, who is still there to read of it.
                if isinstance(error, _GivingUp) or not self._meter.summary.files:
                    raise
                self._interrupt(str(error))
                self._tick()
                time.sleep(RETRY_SECONDS)

    def _listen(self, connection: Connection) -> None:
        self._configured, heard, counted = False, time.monotonic(), 0
        while not self._recorder.done:
            packets, damaged = connection.packets, connection.link.splitter.damaged
            if segment := connection.listen():
                size, counted = connection.stream_bytes - counted, connection.stream_bytes
                self._take(connection, segment, size)
            if connection.packets > packets:
                heard = time.monotonic()
            elif time.monotonic() > heard + REPORT_SECONDS:
                if not connection.packets:
                    self._rouse(connection, damaged)
                elif self._recorder.boot and not self._recorder.boot.report.fault:
                    self._interrupt("the node has fallen silent")
                heard = time.monotonic()
            self._tick()

    def _take(self, connection: Connection, segment: Segment, size: int) -> None:
        recorder, utc = self._recorder, connection.pipe.arrival
        try:
            if not recorder.add(segment, utc, size):
                if recorder.boot:
                    self._interrupt("the node started again")
                if segment.kind != Kind.RECORD or not read_record(segment.content).report:
                    return
                recorder.follow(Boot(segment), utc)
        except InputError as error:
            # Sound checksums round nonsense: a gap is better than the end of a week's recording.
            self._trouble = str(error)
            self._meter.event(self._trouble)
            return
        if (boot := recorder.boot) and segment.kind == Kind.RECORD:
            self._trouble = explain(boot.report.fault) if boot.report.fault else ""
            self._steer(connection, boot)

    def _steer(self, connection: Connection, boot: Boot) -> None:
        unloaded = boot.report.fault == Fault.UNLOADED
        if not unloaded and (self._configured or self._wishes.are_met(boot.description)):
            return
        self._recorder.leave()
        if not (connection.payload_size or self._waited):
            # A radio may need the size of packet that the node was built for. See one first.
            self._waited = True
            return
        if not (identity := connection.link.identify()):
            cure = self._trouble if unloaded else "check the wire to it, or leave out the options"
            raise DeviceError(f"the node streams, but does not hear commands: {cure}")
        self._configure(connection, identity, boot.report, None if unloaded else boot.description)

    def _configure(
        self,
        connection: Connection,
        identity: Acknowledgement,
        report: Report | None = None,
        streaming: Description | None = None,
    ) -> None:
        station = self._wishes.configure(connection, identity, report, streaming)
        self._meter.event(f"the node is set to {station.geometry}, until it is switched off")
        if not (self._meter.summary.files or self._ever_configured):
            self._progressed = time.monotonic()
        self._configured = self._ever_configured = True

    def _rouse(self, connection: Connection, damaged: int) -> None:
        """A node that `encode` has used stays idle until it is told otherwise."""
        streams, identity = connection.probe()
        if identity and not streams:
            self._configure(connection, identity)
        elif not streams:
            noisy = connection.link.splitter.damaged > damaged
            what = "only noise comes, as at a wrong --baud" if noisy else "nothing comes"
            self._trouble = f"{what}; vibzip doctor {self._port} looks for the cause"

    def _interrupt(self, why: str) -> None:
        self._recorder.leave()
        self._configured, self._trouble = False, why
        self._meter.event(why)

    def _tick(self) -> None:
        summary, now = self._meter.summary, time.monotonic()
        self._meter.draw()
        if summary.seconds > self._seconds:
            self._seconds, self._progressed = summary.seconds, now
        patience = max(PATIENCE_SECONDS, self._recorder.remaining if summary.files else 0)
        if now > self._progressed + patience:
            cause = self._trouble or f"vibzip doctor {self._port} looks for the cause"
            what = "no samples"
            if summary.files:
                what = (
                    f"{summary.seconds:.0f} s are recorded, up to {summary.files[-1]}, but no more"
                )
            raise _GivingUp(f"{what} came from {self._port}: {cause}")
