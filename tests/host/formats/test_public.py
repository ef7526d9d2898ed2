"""The public recordings, read as their publishers left them."""

import lvm_read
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
        ("formats/cooling tower pump.tdms", (10000, 3), 5000, "MIV", 0.18299),
        ("formats/Sample_UFF58b_bin.uff", (79292, 1), 65536, 1, 0.014344),
        ("formats/time-history-not-all-columns-filled.uff", (13, 1), 20000, 1, 0.72495),
        ("formats/Example.wav", (170325, 2), 8000, 1, 269870),
        ("formats/long_single_header_multi_ch.lvm", (16384, 3), 1024, "F", 0.20321),
    ],
)
def test_readings(data_dir, file, shape, rate, channel, deviation):
    whole = read(data_dir / file)
    assert (whole.samples.shape, whole.rate) == (shape, rate)
    one = read(data_dir / file, channels=[channel])
    assert np.std(one.samples, dtype=float) == pytest.approx(deviation, rel=2e-5, abs=1e-5)


@pytest.mark.parametrize("folder", ["ims", "mfpt", "spectraquest"])
def test_every_file_of_a_folder(data_dir, folder):
    files = (data_dir / folder).glob("*.[mc]*")
    assert len({(x.names, x.units, x.rate) for x in map(read, files)}) == 1


def test_labview_files(data_dir):
    tdms = read(data_dir / "formats/cooling tower pump.tdms")
    assert (tdms.names, tdms.units) == (("MIH", "MIA", "MIV"), ("g", "g", "g"))
    path = data_dir / "formats/long_single_header_multi_ch.lvm"
    lvm = read(path)
    assert (lvm.names, lvm.units) == (("F", "m_1", "m_2"), ("g", "m/s^2", "m/s^2"))
    np.testing.assert_array_equal(lvm.samples, lvm_read.read_str(path.read_text())[0]["data"])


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
