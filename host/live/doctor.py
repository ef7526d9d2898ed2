"""Checks a node from the port to the sensor, and names the likely fault and its cure."""

import time
from collections.abc import Iterator

from vibzip.host.codecs.versions import codec_of, read_record
from vibzip.host.container.boot import Boot
from vibzip.host.container.journal import Stamp
from vibzip.host.container.stored import from_wire
from vibzip.host.container.tally import Tally
from vibzip.host.live.connection import Connection
from vibzip.host.live.findings import Finding, Findings, judge_load, judge_sensor
from vibzip.host.live.wishes import NoSensor, Wishes
from vibzip.model.codecs.raw import RAW
from vibzip.model.errors import DeviceError, InputError
from vibzip.model.stream.commands import BAUD, Acknowledgement
from vibzip.model.stream.geometry import Geometry
from vibzip.model.stream.link import require_able
from vibzip.model.stream.packets import Kind

USUAL_BAUDS = 1_000_000, 115_200, 3_000_000, 2_000_000, 921_600, 500_000, 460_800, 230_400
LONGEST_SECONDS = 12.0
_REPORTS = 4


def doctor(port: str, *, baud: int = BAUD) -> Findings:
    """Examine the node on `port`. One that streams goes on undisturbed; an idle one is started."""
    result = Findings()
    try:
        for finding in _examine(port, baud):
            result.findings.append(finding)
    except DeviceError as error:
        detail, _, cure = str(error).rpartition("; ")
        check = "node" if result.findings else "port"
        result.findings.append(Finding(check, "failed", detail or cure, detail and cure))
    return result


def _examine(port: str, baud: int) -> Iterator[Finding]:
    with Connection(port, baud) as connection:
        yield Finding("port", "ok", f"{port} is open, at {baud} baud")
        # Long enough for a report, which is all that a node with a fault sends.
        streams, identity = connection.probe(attempts=3)
        if streams or identity:
            yield from _examine_node(connection, streams, identity, baud)
            return
        noise = connection.pipe.bytes
    for other in USUAL_BAUDS if "://" not in port else ():  # a socket has no baud
        if other == baud:
            continue
        try:
            connection = Connection(port, other)
        except DeviceError:  # not every adapter has every rate
            continue
        with connection:
            streams, identity = connection.probe(attempts=1)
            if streams or identity:
                detail = f"the node is at {other} baud, not {baud}"
                yield Finding("baud", "failed", detail, f"give --baud {other}")
                yield from _examine_node(connection, streams, identity, other)
                return
    if noise:
        detail = "bytes come, but they are no packets at any usual baud"
        cure = (
            "give the --baud of the build; check the ground wire, and that this is the node's port"
        )
    else:
        detail = "nothing comes, and nothing answers"
        cure = (
            "load the bitstream with vibzip flash and look for the heartbeat LED; check that this "
            "is the node's port (an iCEBreaker's second), and that TX and RX cross"
        )
    yield Finding("from node", "failed", detail, cure)


def _examine_node(
    connection: Connection, streams: bool, identity: Acknowledgement | None, baud: int
) -> Iterator[Finding]:
    yield Finding("from node", "ok", "it streams" if streams else "it is idle, and answers")
    if not identity:
        cure = "unless the link is meant to be one-way, check the wire to the node's RX pin"
        yield Finding("to node", "warning", "commands go unanswered", cure)
    else:
        yield Finding("to node", "ok", "commands are answered")
        try:
            require_able(identity, RAW, 1)
        except DeviceError:
            detail = f"it has format {identity.version}, or a codec that this vibzip lacks"
            yield Finding("bitstream", "failed", detail, "run vibzip build and vibzip flash again")
            return
        built = f"{Geometry.from_bytes(identity.geometry)}, {identity.channels} channels"
        yield Finding("bitstream", "ok", f"format {identity.version}, {built}")
        if not streams:
            try:
                Wishes().configure(connection, identity)
            except NoSensor:
                detail = "the bitstream has none, so it serves only vibzip encode --device"
                yield Finding("sensor", "warning", detail, "to record, build with --sensor")
                return
    try:
        yield from _examine_stream(connection, baud)
    except InputError as error:
        yield Finding("stream", "failed", str(error), "run vibzip build and vibzip flash again")


def _examine_stream(connection: Connection, baud: int) -> Iterator[Finding]:
    """From one report to a later one."""
    deadline, splitter = time.monotonic() + LONGEST_SECONDS, connection.link.splitter
    boot, tally, reports, first_bytes, first_damaged = None, Tally(0), 0, 0, 0
    while time.monotonic() < deadline and reports < _REPORTS:
        if not (heard := connection.listen()):
            continue
        if not boot:
            if heard.kind != Kind.RECORD or not read_record(heard.content).report:
                continue
            boot = Boot(heard)
            tally = Tally(len(boot.description.names))
            first_bytes, first_damaged = connection.stream_bytes, splitter.damaged
        if not (segment := boot.place(heard)):
            cure = "check its power supply and its USB cable"
            yield Finding("stream", "failed", "the node started again", cure)
            return
        if segment.kind == Kind.RECORD:
            tally.journal.add(Stamp(0, segment.position, 0, segment.content))
            reports += 1
        else:
            codec = codec_of(boot.description)
            if stored := from_wire(segment, codec):
                tally.add(stored, codec)
    if not boot:
        cure = "check the cable, and that no other program reads the port"
        yield Finding("stream", "failed", "no sound report came", cure)
        return
    description = boot.description
    yield Finding("stream", "ok", f"{description.geometry}, model {description.model.hex()}")
    yield from judge_sensor(boot, tally)
    if tally.extent:
        sizes = connection.stream_bytes - first_bytes, splitter.damaged - first_damaged
        yield judge_load(boot, tally, *sizes, baud)
