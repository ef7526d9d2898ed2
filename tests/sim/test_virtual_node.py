import os
import time

import numpy as np
import pytest
import serial

from vibzip.model.codecs.raw import Raw
from vibzip.model.errors import InputError
from vibzip.model.format1.wire import Assembler
from vibzip.model.stream.packets import Splitter
from vibzip.sim.runtime.virtual_node import VirtualNode

WAYS = ["serve_socket", *["serve_pty"] * hasattr(os, "openpty")]


@pytest.mark.parametrize("way", WAYS)
def test_it_serves_its_station_and_reboots(way):
    node = VirtualNode(model=Raw(), baud=2_000_000)
    began, before = time.monotonic(), node.seconds
    with getattr(node, way)() as name, serial.serial_for_url(name, timeout=0.05) as port:
        node.reboot()
        splitter, assembler, items = Splitter(), Assembler(), []
        while not items:
            assert time.monotonic() < began + 60
            items += filter(None, map(assembler.feed, splitter.feed(port.read(4096))))
    assert items[0].position == 0
    assert items[0].content.startswith(node.station.description.to_bytes())
    assert node.seconds - before < time.monotonic() - began + 0.05


def test_a_poor_link_damages_packets():
    node, splitter = VirtualNode(drop=0.002, corrupt=0.002, delay=0.05), Splitter()
    deadline, sound = time.monotonic() + 60, 0
    with node.serve_socket() as url, serial.serial_for_url(url, timeout=0.05) as port:
        while not (sound and splitter.damaged):
            assert time.monotonic() < deadline
            sound += len(splitter.feed(port.read(4096)))


@pytest.mark.parametrize(
    "options",
    [
        {"sensor": "mpu6050"},
        {"samples": np.zeros((9, 2))},
        {"samples": np.array([np.nan])},
        {"drop": 2},
        {"delay": -1},
        {"clock_error": 4},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        VirtualNode(**options)
