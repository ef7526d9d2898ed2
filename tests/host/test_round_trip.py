"""Through the Python API on the integer model."""

from dataclasses import replace

import numpy as np
import pytest

import vibzip
from vibzip.host.container import container
from vibzip.model import synthetic
from vibzip.model.codecs import serialised
from vibzip.model.metrics import prdn

RATE = synthetic.RATE


@pytest.fixture
def round_trip(model, tmp_path):
    def run(samples, rate=RATE, **options):
        result = vibzip.encode(samples, tmp_path / "a.vibz", model=model, rate=rate, **options)
        return result, vibzip.decode(tmp_path / "a.vibz").samples

    return run


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("length", [1, 2, 79, 80, 81, 12_799, 12_800, 12_801, 25_601])
def test_any_length_comes_back_at_that_length(round_trip, signal, length):
    result, decoded = round_trip(signal[:length])
    assert decoded.shape == (length, 2)
    assert (result.info.samples, result.info.gaps) == (length, ())
    assert np.abs(decoded - signal[:length]).max() < 0.4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (1e-9, 0), (9.81e3, 0), (1, 1e9), (0.02, -1)])
def test_units_and_offsets_make_no_difference(round_trip, signal, gain, offset):
    original = signal[:, :1] * gain + offset
    result, decoded = round_trip(original)
    assert 6 < prdn(original, decoded) < 13
    assert result.info.prd == pytest.approx(prdn(original, decoded), rel=1e-5)


def test_each_channel_and_second_is_scaled_by_itself(round_trip, signal):
    original = signal[:25_600] * [1, 1e-4] * np.repeat([1, 1000], 12_800)[:, None]
    _, decoded = round_trip(original)
    for second, channel in np.ndindex(2, 2):
        part = slice(second * 12_800, (second + 1) * 12_800), channel
        assert prdn(original[part], decoded[part]) < 13


@pytest.mark.parametrize("dtype", [np.int16, np.uint16, np.int32, np.float32])
def test_counts_at_the_edge_of_their_type(round_trip, signal, dtype):
    top = 32767 if dtype == np.int16 else 65535
    original = (top - 65535 * (signal - signal.min()) / np.ptp(signal)).astype(dtype)
    assert prdn(original, round_trip(original)[1]) < 13


@pytest.mark.parametrize("value", [0, 0.1, -9.81, 32767])
def test_a_constant_comes_back_exactly(round_trip, value):
    result, decoded = round_trip(np.full(1000, value))
    assert np.array_equal(decoded, np.full((1000, 1), value))
    assert result.info.prd == 0


def test_sizes_are_those_of_the_real_bytes(round_trip, signal, model, tmp_path):
    result, decoded = round_trip(signal, wire=tmp_path / "wire")
    size = {name: (tmp_path / name).stat().st_size for name in ("wire", "a.vibz")}
    stored_model = next(container.entries((tmp_path / "a.vibz").read_bytes()))
    assert container.model_in(stored_model) == serialised.to_bytes(model)
    assert result.info.wire_bytes == size["wire"]
    assert result.info.payload_bytes == size["a.vibz"] - len(stored_model.extent)
    assert result.info.bits_per_sample == 8 * size["wire"] / signal.size
    expected = vibzip.metrics(signal, decoded, result.info.payload_bytes)
    assert vars(result.paper) == pytest.approx(vars(expected))


def test_a_capture_decodes_as_the_file_does(model, signal, tmp_path):
    recording = vibzip.Recording(signal, 1234.5, ("drive end", "=A1"), ("g", "m/s²"))
    vibzip.encode(recording, tmp_path / "a", model=model, wire=tmp_path / "wire", packet=64)
    stored, captured = vibzip.decode(tmp_path / "a"), vibzip.decode(tmp_path / "wire", model=model)
    assert np.array_equal(stored.samples, captured.samples)
    for decoded in (stored, captured):
        assert (decoded.rate, decoded.names, decoded.units) == (
            1234.5,
            recording.names,
            ("g", "m/s²"),
        )


def test_a_slice_is_that_part_of_the_whole(round_trip, signal, tmp_path):
    _, whole = round_trip(signal)
    with vibzip.open(tmp_path / "a.vibz") as reader:
        assert np.array_equal(reader.read(0.9, 2.1).samples, whole[11_520:26_880])
        assert np.array_equal(reader.read(2, 99).samples, whole[25_600:])
        for start, end in [(3, None), (1, 1), (-1, 1), (np.nan, 1), (0, np.nan), (np.inf, None)]:
            with pytest.raises(vibzip.InputError, match="leave no samples"):
                reader.read(start, end)


def test_a_signal_unlike_the_training_is_reported(round_trip):
    with pytest.warns(vibzip.VibzipWarning, match="does not suit this signal"):
        round_trip(np.sin(2 * np.pi * 6200 / RATE * np.arange(5000)))


@pytest.mark.filterwarnings("error")
def test_the_quality_does_not_jump_with_the_level(round_trip, signal):
    prds = [round_trip(signal[:12_800] * 2 ** (n / 10))[0].info.prd for n in range(10)]
    assert max(prds) / min(prds) < 1.2


@pytest.mark.parametrize(
    ("disturbance", "moment"),
    [(lambda t: 15 * t, "0.0"), (lambda t: 25.0 * (t > 1.55), "1.0")],
    ids=["drift", "step"],
)
def test_a_low_prd_does_not_hide_swamped_vibration(round_trip, signal, disturbance, moment):
    original = signal[:, 0] + disturbance(np.arange(len(signal)) / RATE)
    with pytest.warns(vibzip.VibzipWarning, match=f"above 10 Hz .* first at {moment} s"):
        assert round_trip(original)[0].info.prd < 13


def test_no_output_takes_the_place_of_the_model_or_a_recording(model, signal, tmp_path):
    vibzip.save_model(model, tmp_path / "m")
    np.save(tmp_path / "x.npy", signal)
    for output, cause in (("m", "named twice"), ("x.npy", "looks like a recording")):
        with pytest.raises(vibzip.InputError, match=cause):
            vibzip.encode(signal, tmp_path / output, model=tmp_path / "m", rate=RATE)


@pytest.mark.parametrize("mode", ["r", "c"])
def test_a_mapped_file_encodes_as_its_array_does_and_keeps_its_edits(
    round_trip, signal, tmp_path, mode
):
    np.save(tmp_path / "x.npy", signal)
    mapped, sign = np.load(tmp_path / "x.npy", mmap_mode=mode), -1 if mode == "c" else 1
    if mode == "c":
        mapped *= sign
    assert np.array_equal(round_trip(mapped)[1], round_trip(sign * signal)[1])


def test_one_impact_in_a_quiet_second_is_not_flattened(round_trip):
    burst = np.zeros(65_520)
    burst[800:880] = synthetic.gearbox(80)
    assert round_trip(burst, rate=1e5)[0].info.prd < 12


def test_saturation_is_counted(model, signal, tmp_path):
    overdriven = replace(model, shift=model.shift - 7)
    with pytest.warns(vibzip.VibzipWarning) as caught:
        result = vibzip.encode(signal[:800], tmp_path / "a", model=overdriven, rate=RATE)
    assert result.info.saturated_blocks == 20
    assert any("flattened in 20 blocks" in str(warning.message) for warning in caught)
