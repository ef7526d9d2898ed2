import json

import numpy as np
import pytest
from scipy.io import savemat

from vibzip.host.formats.describing import describe_recording
from vibzip.host.formats.extensions import is_recording

X = np.random.default_rng(1).normal(size=50)


def describe(path, **options):
    facts, text = describe_recording(path, **options)
    return json.loads(json.dumps(facts, allow_nan=False)), text


def test_what_was_understood(tmp_path):
    rows = "".join(f"{i / 2},{1e6 + x},{x},ok\n" for i, x in enumerate(X))
    (tmp_path / "a.csv").write_text("time [ms],x [g],y,state\n" + rows)
    facts, text = describe(tmp_path / "a.csv", channels=["x"])
    expected = {"samples": 50, "channels": 1, "rate": 2000, "names": ["x"], "units": ["g"]}
    assert facts.items() >= expected.items()
    assert facts["left_out"] == {"time": "the time", "state": "not numbers", "y": "not chosen"}
    levels = facts["rms"] + facts["mean"] + facts["peak"]
    assert levels == pytest.approx([X.std(), 1e6 + X.mean(), 1e6 + X.max()], rel=1e-9)
    assert "2000 Hz (0.025 s), from column time" in text
    assert describe(tmp_path / "a.csv", rate=5)[0]["rate_source"] == "--rate"


def test_what_is_unclear_is_listed(tmp_path):
    savemat(tmp_path / "a.mat", {"x": X, "psd": X[:9], "fs": 10, "sr": 20})
    facts, text = describe(tmp_path / "a.mat")
    assert [(one["name"], one["shape"]) for one in facts["candidates"]] == [
        ("x", [50]),
        ("psd", [9]),
    ]
    assert facts["samples"] is None
    assert "--channel" in text
    facts, text = describe(tmp_path / "a.mat", channels=["x"])
    assert (facts["samples"], facts["rate"]) == (50, None)
    assert facts["rate_candidates"] == {"fs": 10, "sr": 20}
    assert "give --rate" in text


def test_a_recording_is_known_by_its_suffix():
    assert is_recording("a.b.TDMS")
    assert not is_recording("a.csv.vibz")


def test_gaps_are_counted_and_left_out_of_the_levels(tmp_path):
    np.save(tmp_path / "a.npy", np.c_[np.r_[np.nan, X], np.full(51, np.nan)])
    facts, text = describe(tmp_path / "a.npy")
    assert facts["missing"] == [1, 51]
    assert facts["rms"] == [pytest.approx(X.std()), None]
    assert facts["peak"] == [np.abs(X).max(), None]
    assert "channel 2 lacks 51 of its samples" in text
