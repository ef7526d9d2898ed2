"""The public recordings, read as their publishers left them."""

import numpy as np
import pytest

from vibzip.host.formats.reading import read
from vibzip.model.errors import InputError


@pytest.mark.parametrize(
    ("file", "shape", "rate", "channel", "deviation"),
    [
        ("seu/five_runs.csv", (38400, 8), None, "3", 0.01692),
        ("spectraquest/b30hz30.csv", (89856, 4), None, "a1", 4.21124),
        ("cwru/105.mat", (121265, 3), None, "X105_DE_time", 0.29122),
        ("cwru/normal_3hp.npy", (485640, 1), None, 1, 0.0647),
        ("mfpt/InnerRaceFault_vload_1.mat", (146484, 1), 48828, "bearing.gs", 1.79991),
        ("ims/2004.02.12.10.32.39.mat", (20480, 1), None, "x", 0.07347),
        ("iis3dwb/hand_held.npy", (274000, 3), None, 2, 1005.95),
        ("formats/4.1.1_iis3dwb.csv", (26918, 7), 26902, "acc_y[mg]", 147.56),
        ("formats/femto_semicolons.csv", (2560, 2), 25600, "5", 0.40322),
        ("formats/seu_header.csv", (16, 8), None, "8", 0.00332),
    ],
)
def test_readings(data_dir, file, shape, rate, channel, deviation):
    whole = read(data_dir / file)
    assert (whole.samples.shape, whole.rate) == (shape, rate)
    one = read(data_dir / file, channels=[channel])
    assert np.std(one.samples, dtype=float) == pytest.approx(deviation, rel=1e-5, abs=1e-5)


def test_every_cwru_file(data_dir):
    files = sorted(data_dir.glob("cwru/*.mat"))
    assert files
    for file in files:
        assert all(name.endswith("_time") for name in read(file).names)
        assert read(file, channels=["DE"]).names[0].endswith("_DE_time")


def test_signals_among_spectra(data_dir):
    with pytest.raises(InputError, match=r"Time_chan_1 \(4096\), Time_chan_2 \(4096\)"):
        read(data_dir / "formats/case1.mat")
    recording = read(data_dir / "formats/case1.mat", channels=["Time_chan_1", "Time_chan_2"])
    assert (recording.samples.shape, recording.samples.dtype) == ((4096, 2), np.float32)
    assert recording.rate == 1280
