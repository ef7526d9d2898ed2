"""Several encoders side by side: their parts, their sizing, their floor plan, and the whole."""

import re

import numpy as np
import pytest

from vibzip import DeviceError, InputError
from vibzip.constraints.boards import BOARDS
from vibzip.constraints.floors import ECP5_85F
from vibzip.hdl.flow import floorplan
from vibzip.hdl.link.merger import Merger
from vibzip.hdl.sizing import Size, tuned_cycles, widest_core
from vibzip.hdl.top.core import Core
from vibzip.hdl.tuned.learned import SharedLearned
from vibzip.hdl.tuned.logarithms import Logarithms
from vibzip.model.stream.geometry import Geometry, Transform
from vibzip.sim.runtime.compiled import compile_design
from vibzip.sim.runtime.cores import run_core
from vibzip.sim.stimuli import AEDCST, usual_model, vibration
from vibzip.sim.tuned_stimuli import FOLDED, hard_signals, mdct, usual_setup
from vibzip.sim.verilator import run_bench

UP5K, SMALL, LARGE = "icebreaker", "ulx3s-25f", "ulx3s-85f"
CS = Geometry(Transform.MATRIX, 32, 16)


def test_merger():
    run_bench(Merger(3, channels=5, depth=512), "link.merger", inputs=3, channels=5)


def test_shared_transform():
    shared = SharedLearned(usual_setup(FOLDED).model, Size(1, lanes=8, engines=2), users=3)
    run_bench(shared, "codecs.shared_learned", users=3, cycles_per_block=512)


def test_logarithms():
    run_bench(Logarithms(), "codecs.logarithms")


@pytest.mark.parametrize(
    ("geometry", "board", "asked", "encoders", "channels"),
    [
        (AEDCST, UP5K, None, 1, 3),
        (AEDCST, SMALL, None, 1, 3),
        (AEDCST, LARGE, None, 6, 6),
        (AEDCST, LARGE, 16, 4, 16),
        (AEDCST, LARGE, 7, 1, 7),
        (FOLDED, SMALL, None, 4, 4),
        (FOLDED, SMALL, 3, 3, 3),
        (FOLDED, SMALL, 8, 2, 8),
        (FOLDED, LARGE, None, 12, 12),
        (mdct(1024), LARGE, None, 6, 6),
    ],
    ids=str,
)
def test_a_core_has_the_most_encoders_that_fit(geometry, board, asked, encoders, channels):
    width = widest_core(geometry, BOARDS[board], asked)
    assert (width.encoders, width.channels) == (encoders, channels)


@pytest.mark.parametrize("channels", [0, -4, 17, 24])
def test_a_stream_has_at_most_sixteen_channels(channels):
    with pytest.raises(InputError, match="from 1 to 16"):
        widest_core(AEDCST, BOARDS[LARGE], channels)


def test_a_refusal_counts_the_channels_that_were_asked_for():
    with pytest.raises(InputError, match=r"^16 channels of mdct 2048 would not fit"):
        widest_core(mdct(2048), BOARDS[SMALL], 16)


def test_the_floor_plan_keeps_each_encoder_together_and_its_lanes_in_order():
    kinds = {"product.lane_{}.dsp": "MULT18X18D", "product.weights_{}.0.0": "DP16KD"}
    cells = {
        f"core.encoder_{encoder}.{name.format(lane)}": {"type": kind, "attributes": {}}
        for encoder in range(6)
        for lane in range(26)
        for name, kind in kinds.items()
    }
    cells["core.sealer.ring.0.0"] = free = {"type": "DP16KD", "attributes": {}}
    floorplan.anchor({"modules": {"top": {"attributes": {"top": "1"}, "cells": cells}}}, ECP5_85F)
    assert not free["attributes"]
    sites = [cell["attributes"]["BEL"] for cell in cells.values() if cell is not free]
    assert len(set(sites)) == len(sites)
    places = np.array([re.findall(r"[XY](\d+)", site) for site in sites], int).reshape(6, 26, 2, 2)
    dsps, rams = places[:, :, 0], places[:, :, 1]
    assert np.all(np.diff(dsps[..., 0]) > 0) and not np.diff(dsps[..., 1]).any()
    assert np.abs(dsps - rams).sum(axis=-1).max() <= 16


@pytest.fixture(scope="module")
def three_encoders(tmp_path_factory):
    library = tmp_path_factory.mktemp("core") / "core.so"
    compile_design(Core(usual_model(CS), Size(2, lanes=4), encoders=3), library)
    return library


def test_three_encoders_are_three_times_as_fast_and_give_one_stream(three_encoders):
    segments = vibration(2 * 6400 * 6).reshape(6, 2, 6400).transpose(1, 2, 0)
    cycles = run_core(three_encoders, usual_model(CS), segments, encoders=3)
    assert cycles / segments.size == pytest.approx(4 / 3, rel=0.05)


def test_another_models_packets_do_not_pass(three_encoders):
    segments = vibration(64 * 6).reshape(1, 64, 6)
    with pytest.raises(DeviceError, match="not the golden model's"):
        run_core(three_encoders, usual_model(CS._replace(size=15)), segments, encoders=3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("geometry", "board"), [(FOLDED, SMALL), (FOLDED, UP5K), (mdct(1024), UP5K)], ids=str
)
def test_a_tuned_core_is_right_and_as_fast_as_build_says(geometry, board, tmp_path):
    setup, width = usual_setup(geometry), widest_core(geometry, BOARDS[board])
    compile_design(Core(setup, *width), library := tmp_path / "core.so", mostly_idle=True)
    signals = np.column_stack(list(hard_signals(4200).values()))
    for first in range(0, signals.shape[1], width.channels):
        segments = np.roll(signals, -first, axis=1)[:, : width.channels].reshape(2, 2100, -1)
        run_core(library, setup, segments, width.encoders)

    segments = hard_signals(12_288 * width.channels)["vibration"].reshape(1, -1, 12_288).mT
    cycles = run_core(library, setup, segments, width.encoders) * width.encoders / segments.size
    assert tuned_cycles(geometry, width.size) == pytest.approx(cycles, rel=0.1)
