"""A sensor node made of the golden model, as bytes and behind a pseudo-terminal."""

import os
import pty
import select
import termios
import threading
import time
import tty
from dataclasses import dataclass, field, replace
from itertools import count, islice
from pathlib import Path

import numpy as np

from vibzip.model.codecs import raw
from vibzip.model.codecs.loading import station_for
from vibzip.model.format1 import generic, wire
from vibzip.model.sensors.reports import TIMED_SAMPLES, Fault
from vibzip.model.sensors.sensors import SENSORS
from vibzip.model.sensors.station import Station
from vibzip.model.stream import commands, node, packets, segments
from vibzip.model.stream.binary_scaling import BinaryScaling
from vibzip.model.stream.commands import RAW_MODE, SENSOR_MODE, Acknowledgement, Opcode
from vibzip.model.stream.packets import Kind, seal
from vibzip.model.tuned.encoder import Encoder

CLOCK = 12e6
TONE = 400.0
SENSOR = SENSORS["adxl345"]
UNIT = SENSOR.g_per_count(16)


def station(model=None, **quality):
    return station_for(SENSOR, model or raw.Raw(), range_g=16, **quality)


@dataclass
class Stream:
    station: Station = field(default_factory=station)
    speed: float = 1.0
    """Of the sensor's clock."""
    position: int = 0
    dropped: int = 0
    faults: dict = field(default_factory=dict)
    """By the number of the segment that each replaces."""
    lengths: tuple = (None, None, None)
    """To which each axis's segments are cut short."""
    gains: tuple = (1, 1, 1)
    timed: bool = True
    payload_size: int = 239

    def counts(self, number):
        """Of a whole segment: a tone of 1 g on each axis, noise, and gravity on z."""
        length = self.station.segment_length
        time = (number * length + np.arange(length)) / (SENSOR.rate * self.speed)
        noise = np.random.default_rng(number).normal(0, 0.05, (length, 3))
        g = (np.sin(2 * np.pi * TONE * time)[:, None] + noise) * self.gains + [0, 0, 1]
        return np.rint(g / UNIT).clip(-4096, 4095).astype(np.int16)

    def __iter__(self):
        """Each second's bytes."""
        station, size, dropped = self.station, self.payload_size, self.dropped
        pack = raw.pack if station.is_raw else Encoder(station.setup)
        ticks = round(CLOCK * TIMED_SAMPLES / SENSOR.rate / self.speed) * self.timed
        for number in count():
            position = (self.position + number * station.segment_length) % segments.POSITIONS
            fault = self.faults.get(number, Fault.NONE)
            report = station.report(CLOCK, ticks * (number > 0), dropped % 65536, fault)
            record = station.description.to_bytes() + report.to_bytes()
            # A fault is reported once its segment has gone by.
            reported = position + station.segment_length * bool(fault)
            record += wire.trailer(record, reported, 0)
            bodies = list(wire.slices(Kind.RECORD, 0, record, size))
            if not fault:
                counts, note = self.counts(number), BinaryScaling().to_bytes()
                for length in dict.fromkeys(self.lengths):
                    part = counts[:length]
                    framed = node.frame([note] * 3, pack(part), position, len(part), size)
                    bodies += [body for body in framed if self.lengths[body[0] & 3] == length]
                dropped += any(self.lengths)
            yield b"".join(map(seal, bodies))

    def take(self, seconds):
        return b"".join(islice(self, seconds))


class FakeNode:
    """It streams from when its port is open, `pace` seconds a segment, and obeys commands.

    `port` is a link to the terminal, as /dev/serial/by-id has, so it outlasts an unplug.
    """

    def __init__(self, folder, stream=None, *, pace=0.005, hears=True, sensor=True, loads=None):
        self.port, self.stream = str(folder / "port"), stream
        self.pace, self.hears, self.sensor, self.loads = pace, hears, sensor, loads
        self.commands, self.sent, self.garble = [], 0, lambda data: data
        self._splitter, self._sequence = packets.Splitter(), 0

    def __enter__(self):
        self._far, self._near = pty.openpty()
        tty.setraw(self._near)
        os.set_blocking(self._far, False)
        Path(self.port).symlink_to(os.ttyname(self._near))
        self.play(self.stream)
        self._done, self._thread = False, threading.Thread(target=self._serve)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done = True
        self._thread.join()
        Path(self.port).unlink()
        os.close(self._far)
        os.close(self._near)

    @property
    def baud(self):
        """The host's, as a constant of termios."""
        return termios.tcgetattr(self._near)[4]

    def play(self, stream):
        self._seconds = iter(stream or ())

    def _serve(self):
        out, due = b"", 0.0
        while not self._done:
            if not out and time.monotonic() > due:
                out, due = self.garble(next(self._seconds, b"")), time.monotonic() + self.pace
                self.sent += bool(out)
            readable, writable, _ = select.select([self._far], [self._far] * bool(out), [], 0.002)
            if writable:
                out = out[os.write(self._far, out) :]
            for body in self._splitter.feed(os.read(self._far, 4096) if readable else b""):
                self.commands.append(commands.Command(Opcode(body[0]), body[2:]))
                out += self.garble(self._obey(*body[:2], body[2:])) if self.hears else b""

    def _obey(self, opcode, sequence, arguments):
        started = opcode == Opcode.START
        if started:
            self._sequence, self._mode, self._size, self._loaded = sequence, *arguments, []
            wakes = self.sensor and self._mode & SENSOR_MODE
            self.play(wakes and Stream(faults=dict.fromkeys(range(10**4), Fault.UNLOADED)))
        elif sequence == (self._sequence + 1) % 256:
            self._sequence = sequence
            if opcode == Opcode.LOAD:
                self._loaded.append(commands.Command(opcode, arguments))
            elif opcode == Opcode.COMMIT:
                wanted = (
                    station() if self._mode & RAW_MODE else self.loads or station(generic.mdct())
                )
                if started := self._loaded == list(commands.load(wanted)):
                    self.play(replace(Stream(wanted), payload_size=self._size))
        geometry = generic.mdct().geometry.to_bytes()
        return seal(Acknowledgement(started, self._sequence, 1, 3, 11, geometry).body())
