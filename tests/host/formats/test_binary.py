"""WAV, HDF5, MAT 7.3, .npz, Parquet and TDMS files, as their own libraries write them."""

import sys
import tracemalloc

import h5py
import hdf5storage
import nptdms
import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.io import savemat

from vibzip.host.formats.reading import read
from vibzip.host.formats.writing import write
from vibzip.host.output import require_no_recording
from vibzip.model.errors import InputError, ToolError

X, Y, Z = np.random.default_rng(1).normal(size=(3, 50))
T = np.arange(50) / 2000


def check(path, samples, rate, names, units=None, **options):
    recording = read(path, **options)
    np.testing.assert_array_equal(recording.samples.T, samples)
    assert (recording.rate, recording.names) == (rate, names)
    assert recording.units == (units or ("",) * len(names))


def save_hdf5(path, datasets, attributes=None):
    with h5py.File(path, "w") as file:
        file.update(datasets)
        for name, values in (attributes or {}).items():
            file[name].attrs.update(values)


def save_tdms(path, *channels, segments=1):
    with nptdms.TdmsWriter(path) as writer:
        for _ in range(segments):
            writer.write_segment([nptdms.ChannelObject(*channel) for channel in channels])


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("bits", [8, 16, 24, 32])
def test_integer_wav_is_exact_counts(tmp_path, container, bits):
    counts = np.array([[-(2 ** (bits - 1)), 2 ** (bits - 1) - 1, 0], [1, -1, 5]], np.int32)
    subtype = "PCM_U8" if bits == 8 else f"PCM_{bits}"
    soundfile.write(tmp_path / "A.WAV", counts.T << (32 - bits), 8000, subtype, format=container)
    check(tmp_path / "A.WAV", counts, 8000, ("1", "2"), ("counts", "counts"))
    check(tmp_path / "A.WAV", counts[1:], 8000, ("2",), ("counts",), channels=[2])
    assert read(tmp_path / "A.WAV").samples.dtype == (np.int16 if bits <= 16 else np.int32)


def test_float_wav_is_not_scaled(tmp_path):
    soundfile.write(tmp_path / "a.wav", X * 9, 8000, "DOUBLE")
    check(tmp_path / "a.wav", [X * 9], 8000, ("1",))


@pytest.mark.parametrize("suffix", ["h5", "npz", "mat", "7.3.mat"])
@pytest.mark.parametrize(
    ("variables", "samples", "rate", "names"),
    [
        ({"x": X, "y": Y[None], "fs": 100.0, "rpm": 1797}, [X, Y], 100, ("x", "y")),
        ({"time": T, "n": np.arange(50), "x": X, "z": X * 1j, "e": X[:0]}, [X], 2000, ("x",)),
        ({"m": np.c_[T, X, Y]}, [X, Y], 2000, ("m:2", "m:3")),
        ({"x": X, "dt": np.float32(1 / 25600), "note": "ok"}, [X], 25600, ("x",)),
        ({"x": X, "dt": 0.5}, [X], None, ("x",)),
    ],
)
def test_variables(tmp_path, suffix, variables, samples, rate, names):
    path = tmp_path / f"a.{suffix}"
    if suffix == "npz":
        np.savez_compressed(path, **variables)
    elif suffix == "7.3.mat":
        hdf5storage.savemat(str(path), variables, store_python_metadata=False)
    else:
        (save_hdf5 if suffix == "h5" else savemat)(path, variables)
    check(path, samples, rate, names)


def test_mat_7_3_structs_and_cells(tmp_path):
    runs = np.array([(X, 10.0), (Y, 20.0)], [("x", object), ("fs", object)])
    labels = {"names": np.array(["a", "b"], object), "units": "m/s²"}
    rig = {"m": np.c_[X, Y], "sr": 48828.0, "ok": X > 0, **labels}
    variables = {"rig": rig, "runs": runs, "cells": np.array([Z, "text"], object)}
    hdf5storage.savemat(str(path := tmp_path / "a.mat"), variables, store_python_metadata=False)
    check(path, [Y, X], 48828, ("b", "a"), ("m/s²", "m/s²"), channels=["b", "a"])
    check(path, [Y], 20, ("runs.2.x",), channels=["runs.2.x"])
    check(path, [Z], None, ("cells.1",), channels=["cells"])
    with pytest.raises(InputError, match=r"rig\.ok is no signal"):
        read(path, channels=["rig.ok"])


def test_hdf5_attributes_and_tables(tmp_path):
    table = np.rec.fromarrays([T, X.astype(">f8")], names="t,x")
    save_hdf5(
        path := tmp_path / "a.hdf5",
        {"run/m": np.c_[X, Y], "run/slow": Z[:5], "table": table},
        {"run": {"fs": 10}, "run/m": {"sample_rate": "100", "units": "g", "columns": ["p", "q"]}},
    )
    check(path, [Y], 100, ("q",), ("g",), channels=["q"])
    check(path, [X], 2000, ("table/x",), channels=["x"])
    with pytest.raises(InputError, match=r"q \(50 at 100 Hz\), run/slow \(5 at 10 Hz\)"):
        read(path)


def test_an_archive_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "a.npz", x=X, settings={"gain": 2})
    check(tmp_path / "a.npz", [X], None, ("x",))


def test_parquet(tmp_path):
    stamps = pd.date_range("2024-05-13", periods=50, freq="500us", tz="UTC")
    frame = pd.DataFrame({"x [g]": X, "y": Y, "state": "ok"}, stamps)
    frame.to_parquet(path := tmp_path / "a.parquet", row_group_size=7)
    check(path, [X, Y], 2000, ("x", "y"), ("g", ""))
    frame.assign(time_ns=stamps.as_unit("ns").asi8).to_parquet(path, index=False)
    check(path, [X, Y], 2000, ("x", "y"), ("g", ""))
    frame.drop(stamps[20]).to_parquet(path)
    with pytest.raises(InputError, match=r"jumps .* at sample 20"):
        read(path)
    frame.attrs["fs"] = 4000
    frame.to_parquet(path)
    with pytest.raises(InputError, match=r"fs gives 4000 Hz, .* gives 2000 Hz"):
        read(path)
    frame.loc[stamps[9], "y"] = None
    frame.to_parquet(path)
    with pytest.raises(InputError, match="column y has no value in row 9"):
        read(path)
    assert read(path, channels=["x"], rate=5).samples.shape == (50, 1)


def test_tdms(tmp_path):
    timed = {"wf_increment": 1 / 25600, "unit_string": "g"}
    save_tdms(
        path := tmp_path / "a.tdms",
        ("a", "x", X, timed),
        ("a", "y", Y, timed),
        ("b", "y", Z, {"wf_increment": 0.001}),
        ("b", "untimed", Z, {"wf_increment": 1.0}),
        ("b", "spectrum", Z, {"wf_increment": 0.5, "wf_xunit_string": "Hz"}),
        segments=2,
    )
    check(path, np.tile([X, Y], 2), 25600, ("x", "a/y"), ("g", "g"), channels=[1, 2])
    check(path, np.tile([Z], 2), None, ("untimed",), channels=["untimed"])
    with pytest.raises(InputError, match=r"x gives 25600 Hz, .* gives 1000 Hz; .*--channel"):
        read(path)
    with pytest.raises(InputError, match="a function of Hz"):
        read(path, channels=["b/spectrum"])


def save_any(path, samples):
    if path.suffix == ".tdms":
        save_tdms(path, ("g", "x", samples[:20_000]), segments=max(1, len(samples) // 20_000))
    elif path.suffix == ".h5":
        save_hdf5(path, {"x": samples})
    elif path.suffix == ".npz":
        np.savez(path, x=samples)
    else:
        write(path, [samples[:, None]], length=len(samples), rate=100, names=["x"], units=[""])


@pytest.mark.parametrize("suffix", ["wav", "h5", "npz", "parquet", "tdms", "uff", "mat"])
def test_a_cut_or_mislabelled_file_is_refused_in_one_line(tmp_path, capfd, suffix):
    save_any(path := tmp_path / f"a.{suffix}", X)
    whole = path.read_bytes()
    for data in [whole[:size] for size in range(len(whole) - 3, 1, -197)] + [b"x,y\n1,2\n" * 99]:
        path.write_bytes(data)
        with pytest.raises(InputError, match=rf"^.*a\.{suffix}: [^\n]*$"):
            read(path)
    assert capfd.readouterr().err == ""
    with pytest.raises(InputError, match="looks like a recording"):
        require_no_recording(path)


@pytest.mark.parametrize("suffix", ["wav", "h5", "parquet", "tdms"])
def test_a_long_file_is_not_held_in_memory(tmp_path, monkeypatch, suffix):
    samples = np.tile(X.astype(np.float32), 20_000)
    save_any(path := tmp_path / f"a.{suffix}", samples)
    read(path)
    monkeypatch.setattr("vibzip.host.formats.spool._BYTES_IN_MEMORY", 1 << 16)
    for module in ("spool", "binary.wav", "binary.hdf5", "binary.parquet", "binary.tdms"):
        monkeypatch.setattr(f"vibzip.host.formats.{module}.VALUES_PER_BLOCK", 1 << 14)
    tracemalloc.start()
    recording = read(path, rate=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < samples.nbytes * 0.75
    np.testing.assert_array_equal(recording.samples[:, 0], samples)


def test_a_missing_library_names_the_extra(tmp_path, monkeypatch):
    save_any(tmp_path / "a.h5", X)
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ToolError, match=r"needs h5py: .*\[formats\] extra"):
        read(tmp_path / "a.h5")
