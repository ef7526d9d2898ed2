import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from scipy.io import savemat

from vibzip.host.formats.channels import choose
from vibzip.host.formats.checks import as_recording
from vibzip.host.formats.reading import read
from vibzip.model.errors import InputError

X, Y, Z = np.random.default_rng(1).normal(size=(3, 50))


@pytest.mark.parametrize(
    ("given", "shape"), [((), (1, 1)), ((5,), (5, 1)), ((1, 3), (1, 3)), ((99, 20), (99, 20))]
)
def test_arrays_become_samples_by_channels(given, shape):
    recording = as_recording(np.ones(given, np.int16))
    assert (recording.samples.shape, recording.samples.dtype) == (shape, np.int16)
    assert (recording.rate, recording.names[0], recording.units[0]) == (None, "1", "")


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        ([], {}, "no samples"),
        ([1j], {}, "complex"),
        (["1"], {}, "integers or floats"),
        ([[1, 2], [3]], {}, "differ in length"),
        (np.ones((2, 2, 2)), {}, r"shape is \(2, 2, 2\)"),
        (np.ones((1, 500)), {}, "transpose"),
        (np.ones((3, 500)), {}, "transpose"),
        (np.ma.masked_equal([1, 2], 2), {}, "masked"),
        ([[1, 2], [3, np.inf]], {"names": ["x", "y"]}, "channel y is inf at sample 1"),
        ([1], {"names": ["x", "y"]}, "2 names for 1"),
        *(([1], {"rate": rate}, "sample rate") for rate in (0, -1, np.nan, np.inf, "fast")),
    ],
)
def test_bad_arrays_are_refused(samples, options, message):
    with pytest.raises(InputError, match=message):
        as_recording(samples, **options)


NAMES = ["X1_DE_time", "X1_FE_time", "1", "a10"]


def test_channels_by_name_number_or_part():
    assert choose(NAMES, None) == [0, 1, 2, 3]
    assert choose(NAMES, ["4", "1", 1, "fe"]) == [3, 2, 0, 1]
    assert choose(NAMES, ["DE_time"]) == [0]
    assert choose(["x", "y"], ["y [g]"], ["g", "g"]) == [1]


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        (["time"], "ambiguous.*X1_DE_time.*X1_FE_time"),
        (["a1"], "no channel a1.*a10"),
        ([0], "from 1 to 4"),
        (["5"], "from 1 to 4"),
        (["DE", 1], "twice"),
    ],
)
def test_unclear_channels_are_refused(wanted, message):
    with pytest.raises(InputError, match=message):
        choose(NAMES, wanted)


@pytest.mark.parametrize("channels", [[2], [1, 3], [3, 2, 1], [4, 2], [1, 2, 4]])
def test_npy_channels(tmp_path, channels):
    table = np.arange(40, dtype=np.int16).reshape(10, 4)
    np.save(tmp_path / "run.npy", table)
    recording = read(tmp_path / "run.npy", rate=10, channels=channels)
    np.testing.assert_array_equal(recording.samples, table[:, np.array(channels) - 1], strict=True)
    assert (recording.rate, recording.names) == (10, tuple(map(str, channels)))


def test_npy_is_checked_in_flat_memory_and_only_where_chosen(tmp_path):
    table = np.zeros((4_000_000, 2), np.float16)
    table[-1] = np.nan, np.inf
    np.save(tmp_path / "run.npy", table)
    with pytest.raises(InputError, match="channel 2 is inf at sample 3999999"):
        read(tmp_path / "run.npy")
    tracemalloc.start()
    read(tmp_path / "run.npy", channels=[1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000_000


def test_npy_needs_neither_pandas_nor_scipy(tmp_path):
    np.save(tmp_path / "run.npy", X)
    code = (
        "import sys; from vibzip.host.formats.reading import read; read('run.npy');"
        "assert not {'pandas', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_npy_is_never_unpickled(tmp_path):
    np.save(tmp_path / "run.npy", X.astype(object))
    with pytest.raises(InputError, match="not a plain array"):
        read(tmp_path / "run.npy")


@pytest.mark.parametrize(
    ("variables", "names", "samples", "rate"),
    [
        ({"DE_time": X, "FE_time": Y, "RPM": 1797}, ("DE_time", "FE_time"), [X, Y], None),
        ({"b": {"rate": 25, "gs": X, "sr": 48828, "load": "0"}}, ("b.gs",), [X], 48828),
        ({"Fs": 100, "run": {"m": np.c_[X, Y]}}, ("run.m:1", "run.m:2"), [X, Y], 100),
        ({"t": np.arange(50) / 1280, "x": X, "spectrum": X * 1j}, ("x",), [X], 1280),
        ({"x": 0.5, "fs": 10}, ("x",), [[0.5]], 10),
    ],
)
def test_mat(tmp_path, variables, names, samples, rate):
    savemat(tmp_path / "run.mat", variables)
    recording = read(tmp_path / "run.mat")
    np.testing.assert_array_equal(recording.samples.T, samples)
    assert (recording.names, recording.rate) == (names, rate)
    assert read(tmp_path / "run.mat", rate=7).rate == 7


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"x": X, "psd": Y[:20]}, r"--channel: x \(50\), psd \(20\)"),
        ({"x": X, "fs": 10, "sample_rate": 20}, "fs gives 10 Hz, sample_rate gives 20 Hz; give"),
        ({"a": {"x": X, "fs": 10}, "b": {"x": Y, "fs": 20}}, "a.fs gives 10 Hz, b.fs gives 20"),
        ({"x": np.array([X, Y, Z])}, "transpose"),
        ({"note": "none"}, r"no signal, only note \(text\)"),
    ],
)
def test_unclear_mat_is_refused(tmp_path, variables, message):
    savemat(tmp_path / "run.mat", variables)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "run.mat")


@pytest.mark.parametrize("name", ["run.npy", "run.mat", "zipped.mat"])
def test_a_file_cut_anywhere_is_refused(tmp_path, name):
    np.save(tmp_path / "run.npy", X)
    savemat(tmp_path / "run.mat", {"x": X})
    savemat(tmp_path / "zipped.mat", {"x": X}, do_compression=True)
    whole = (tmp_path / name).read_bytes()
    for size in range(0, len(whole) - 8, 7):
        (tmp_path / name).write_bytes(whole[:size])
        with pytest.raises(InputError, match=name):
            read(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "message"),
    [("absent.npy", "cannot read"), ("run.xlsx", "convert it to .npy"), (".", "a folder")],
)
def test_what_is_no_recording_is_refused(tmp_path, name, message):
    (tmp_path / "run.xlsx").write_text("1")
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)
