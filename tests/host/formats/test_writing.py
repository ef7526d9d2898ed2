import csv

import fastparquet
import numpy as np
import pytest
import pyuff
from scipy.io import loadmat, wavfile

from vibzip.host.formats.reading import read
from vibzip.host.formats.writing import write
from vibzip.model.errors import InputError

SAMPLES = np.random.default_rng(1).normal(size=(9000, 2))


def save(path, samples, **options):
    channels = samples.shape[1]
    defaults = {"length": len(samples), "rate": 5120.0, "units": [""] * channels}
    options = defaults | {"names": ["1", "2"][:channels]} | options
    write(path, iter([samples[:7], samples[7:7], samples[7:]]), **options)


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (9000, 1), (9000, 2)])
def test_other_programs_read_what_is_written_gaps_included(tmp_path, shape):
    samples = SAMPLES[: shape[0], : shape[1]].copy()
    samples[5:9] = np.nan
    for name in ("out.npy", "out.wav", "out.csv", "out.mat", "out.parquet"):
        save(tmp_path / name, samples)
    expected = samples[:, 0] if shape[1] == 1 else samples
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), expected, strict=True)
    rate, frames = wavfile.read(tmp_path / "out.wav")
    assert rate == 5120
    np.testing.assert_array_equal(frames, expected.astype(np.float32), strict=True)
    table = np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1, ndmin=2)
    np.testing.assert_array_equal(table, np.c_[np.arange(shape[0]) / 5120, samples])
    np.testing.assert_array_equal(loadmat(tmp_path / "out.mat")["data"], samples, strict=True)
    with (tmp_path / "out.parquet").open("rb") as file:
        np.testing.assert_array_equal(fastparquet.ParquetFile(file).to_pandas(), table)


def test_other_programs_read_the_rate_names_and_units(tmp_path):
    labels = {"names": ["x", "Lüfter"], "units": ["g", "m/s²"]}
    for name in ("out.mat", "out.parquet", "out.uff"):
        save(tmp_path / name, SAMPLES, first=2560, **labels)
    mat = loadmat(tmp_path / "out.mat", simplify_cells=True)
    assert (mat["fs"], mat["start_time"]) == (5120, 0.5)
    assert {key: list(mat[key]) for key in labels} == labels
    with (tmp_path / "out.parquet").open("rb") as file:
        table = fastparquet.ParquetFile(file)
        assert table.columns == ["time [s]", *labels["names"]]
        assert table.key_value_metadata["sample_rate"] == "5120.0"
        assert table.to_pandas()["time [s]"][0] == 0.5
    for i, function in enumerate(pyuff.UFF(str(tmp_path / "out.uff")).read_sets()):
        np.testing.assert_array_equal(function["data"], SAMPLES[:, i])
        assert (function["abscissa_min"], function["abscissa_inc"]) == (0.5, 1 / 5120)
        assert function["id1"] == labels["names"][i]
        assert function["ordinate_axis_units_lab"] == labels["units"][i]


@pytest.mark.parametrize("suffix", ["csv", "MAT", "parquet", "uff", "wav"])
@pytest.mark.parametrize("length", [1, 2, 9000])
@pytest.mark.parametrize(
    ("rate", "names", "units"),
    [
        (48828.125, ("1", "2"), ("", "")),
        (0.1, ('x, "left"', "pump (2)"), ("m/s²", "")),
        (26902.0, ("a[mg]", "a[LSB]"), ("mg", "LSB")),
        (12000.0, ("=1+1", "007"), ("", "g")),
        (25600.0, ("bearing.gs",), ("g",)),
        (25600.0, ("X097_DE_time",), ("",)),
    ],
)
def test_what_is_written_reads_back(tmp_path, suffix, length, rate, names, units):
    samples = SAMPLES[: max(length, 2) if suffix == "csv" else length, : len(names)]
    if suffix == "wav":
        samples, rate = samples.astype(np.float32), np.ceil(rate)
    save(tmp_path / f"out.{suffix}", samples, rate=rate, names=names, units=units)
    recording = read(tmp_path / f"out.{suffix}")
    np.testing.assert_array_equal(recording.samples, samples)
    assert (recording.rate, recording.names, recording.units) == (rate, names, units)


@pytest.mark.parametrize("suffix", ["csv", "mat", "npy", "parquet", "wav"])
@pytest.mark.parametrize(
    "gap", [slice(1), slice(1500), slice(5, 2000), slice(8990, None), slice(None)]
)
@pytest.mark.parametrize("channels", [[0], [1], [0, 1]])
def test_gaps_read_back_as_gaps(tmp_path, suffix, gap, channels):
    samples = SAMPLES.astype(np.float32).astype(float)
    samples[gap, channels] = np.nan
    save(tmp_path / f"out.{suffix}", samples, names=["x", "y"])
    recording = read(tmp_path / f"out.{suffix}")
    np.testing.assert_array_equal(recording.samples, samples)
    assert suffix == "npy" or (recording.rate, recording.names) == (5120, ("x", "y"))


@pytest.mark.parametrize("name", ["=1+1", "+x", "-x", "@x", "\t=x", "1-2", "007", "1e3"])
def test_a_name_stays_text_in_a_spreadsheet(tmp_path, name):
    save(tmp_path / "out.csv", SAMPLES[:1], names=[name, "x;=1"])
    header = next(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert header == ["time [s]", "'" + name.strip(), "x;'=1"]


@pytest.mark.parametrize(
    ("name", "length", "rate", "message"),
    [
        ("out.xyz", 1, 100.0, r"\.npy, \.csv, \.wav"),
        ("out.wav", 2**30, 100.0, "4 GiB"),
        ("out.wav", 1, 100.5, "whole number"),
        ("out.wav", 1, 2e9, "too high"),
        ("out.mat", 2**28, 100.0, "2 GiB"),
        ("out.uff", 2**31, 100.0, r"2\^31 samples"),
    ],
)
def test_refusals_come_before_any_chunk(tmp_path, name, length, rate, message):
    chunks = iter([SAMPLES])
    with pytest.raises(InputError, match=message):
        write(tmp_path / name, chunks, length=length, rate=rate, names=["x"], units=[""])
    assert next(chunks) is SAMPLES
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "samples", "options", "message"),
    [
        ("out.wav", SAMPLES * 1e300, {}, "too large"),
        ("out.wav", SAMPLES, {"names": ["x" * 2040, "y"]}, "too long"),
        ("out.uff", SAMPLES, {"names": ["x" * 81, "y"]}, "80 bytes"),
        ("out.uff", SAMPLES, {"units": ["g", "m\ns"]}, "one plain line of 20"),
        ("out.uff", np.r_[SAMPLES[:512], [[0, np.nan]]], {}, "gap at 0.1 s"),
        ("out.parquet", SAMPLES, {"names": ["x", "x"]}, "two columns named x"),
        ("out.npy", SAMPLES, {"length": 9001}, "9000 samples, not 9001"),
        ("out.npy", SAMPLES, {"names": ["x"]}, "shape"),
    ],
)
def test_a_failure_keeps_the_old_file(tmp_path, name, samples, options, message):
    (tmp_path / name).write_text("good")
    with pytest.raises(ValueError, match=message):
        save(tmp_path / name, samples, **options)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["good"]


def test_a_measured_rate_is_rounded_in_a_wav_header_and_kept_in_its_comment(tmp_path):
    path, rate = tmp_path / "out.wav", 26_902.31
    write(path, [np.ones((9, 1))], length=9, first=0, rate=rate, names=("x",), units=("g",))
    assert wavfile.read(path)[0] == 26_902
    assert read(path).rate == rate
