"""docs/formats.md is enough to write a decoder: one written from it alone agrees with vibzip."""

import re
import warnings
from collections import defaultdict

import numpy as np
import pytest

import vibzip
from tests.golden import plain_decoder as plain
from tests.golden import random_streams
from vibzip.model.synthetic import gearbox

RATE = 12_800
# vibzip transforms in float32. The worst sample is then within about 1e-6 of the RMS.
TOLERANCE = 1e-5


@pytest.fixture
def seen(monkeypatch):
    """What the plain decoder met, so that a test can show that it reached its feature."""
    met = defaultdict(set)
    blocks_of, frames, values, table = plain.blocks_of, plain.frames, plain.values, plain.table

    def watch_blocks(content, length, codec, model):
        blocks = blocks_of(content, length, codec, model)
        met["scalings"].update(content[:1])
        met["lost ends"].add(length is None)
        if blocks and length is not None:
            met["ends"].add(blocks[-1].after)
        return blocks

    def watch_frames(chunks, n, trellis, history):
        met["block"].add(n)
        met["prior"].add(bool(np.ptp(history)))
        for chunk, (coefficients, c, x) in zip(
            chunks, frames(chunks, n, trellis, history, watch_values), strict=True
        ):
            met["blocks"].add(len(coefficients))
            met["coded"].add(bool(chunk[0] & 16))
            yield coefficients, c, x

    def watch_values(bits, contexts, trellis):
        found = values(bits, contexts, trellis)
        # No row of the tables reaches this far without its escape.
        met["escapes"].update(
            context for context, v in zip(contexts, found, strict=True) if abs(v) > 1024
        )
        return found

    def watch_table(context, column):
        met["tables"].add((context, column))
        return table(context, column)

    monkeypatch.setattr(plain, "table", watch_table)
    monkeypatch.setattr(plain, "blocks_of", watch_blocks)
    monkeypatch.setattr(plain, "frames", watch_frames)
    return met


def encode(folder, signal, **options):
    """The paths of a file and of its capture."""
    paths = folder / "signal.vibz", folder / "signal.capture"
    with warnings.catch_warnings(action="ignore", category=vibzip.VibzipWarning):
        vibzip.encode(signal, paths[0], rate=RATE, wire=paths[1], **options)
    return paths


def agreed(path, model=None, tolerance=TOLERANCE, ours=None):
    """The samples, once both decoders have given the same ones and the same gaps."""
    with warnings.catch_warnings(action="ignore", category=vibzip.VibzipWarning):
        theirs = vibzip.decode(path, model=model).samples
    if ours is None:
        ours = plain.decode(path.read_bytes(), model and model.read_bytes())
    assert ours.shape == theirs.shape
    np.testing.assert_array_equal(np.isnan(ours), np.isnan(theirs))
    for mine, other in zip(ours.T, theirs.T, strict=True):
        if not np.isnan(other).all():
            rms = np.nanstd(other) + 1e-9 * np.nanmax(abs(other))
            np.testing.assert_allclose(mine, other, rtol=0, atol=tolerance * rms)
    return ours


def check(folder, signal, model=None, tolerance=TOLERANCE, **options):
    file, capture = encode(folder, signal, model=model, **options)
    samples = agreed(file, tolerance=tolerance)
    np.testing.assert_array_equal(agreed(capture, model, tolerance), samples)
    np.testing.assert_array_equal(np.isnan(samples).ravel(), np.isnan(signal).ravel())
    return samples


@pytest.fixture(scope="module")
def streams():
    return [random_streams.stream(np.random.default_rng(seed)) for seed in range(100)]


def test_random_streams(tmp_path, streams, seen):
    """These reach the whole format, whatever the encoder chooses today."""
    path, model = tmp_path / "random", tmp_path / "model"
    for stream in streams:
        path.write_bytes(stream.file())
        if np.isnan(samples := plain.decode(stream.file())).all():
            continue
        agreed(path, ours=samples)
        path.write_bytes(stream.capture())
        model.write_bytes(stream.model_file())
        np.testing.assert_array_equal(agreed(path, model if stream.model else None), samples)
    assert seen["tables"] == {(context, column) for context in range(31) for column in range(3)}
    assert seen["escapes"] == set(range(31))
    assert seen["block"] == {2**j for j in range(6, 14)}
    assert seen["blocks"] == {2**j for j in range(8)}
    assert seen["coded"] == seen["prior"] == {False, True}
    assert {stream.origin is None for stream in streams} == {False, True}


def counts(samples, seed, rms=2000):
    signal = gearbox(samples, seed)
    return np.round(signal * rms / signal.std())


@pytest.mark.parametrize("block", [2**j for j in range(6, 14)])
def test_every_block(tmp_path, seen, block):
    check(tmp_path, gearbox(max(5000, 2 * block + 100), block), block=block, prd=5)
    assert seen["block"] == {block}


@pytest.mark.parametrize("codec", ["mdct", "aedcst"])
@pytest.mark.parametrize("quality", [{}, {"prd": 0.5}, {"prd": 40}, {"snr": 30}], ids=str)
def test_qualities(tmp_path, codec, quality):
    check(tmp_path, gearbox(5000, 2), codec=codec, **quality)


@pytest.mark.parametrize("codec", ["mdct", "aedcst"])
@pytest.mark.parametrize("prd", [0.5, 5, 40])
def test_a_boards_settings(tmp_path, codec, prd):
    check(tmp_path, gearbox(6000, 3), codec=codec, board="icebreaker", prd=prd)


@pytest.mark.parametrize("options", [{"block": 256}, {"block": 2048}, {"codec": "aedcst"}], ids=str)
def test_segments_overlap_though_their_gains_and_offsets_differ(tmp_path, seen, options):
    ramp = np.linspace(0, 1, 12_000)
    signal = gearbox(12_000, 4) * 30**ramp + 200 * ramp
    check(tmp_path, signal, segment=0.32, prd=5, **options)
    assert max(seen["ends"]) > 0


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_a_gain_that_takes_two_bytes(tmp_path, seen, scale):
    check(tmp_path, (gearbox(3000, 7) + 100) * scale, prd=5)
    assert {scaling & 127 for scaling in seen["scalings"]} == {64 + 63}


@pytest.mark.parametrize("board", [None, "icebreaker"])
def test_a_cap(tmp_path, board):
    signal = gearbox(16_000, 8) * (np.arange(16_000) % 8000 < 4000)
    check(tmp_path, signal, bitrate=3900, **({"board": board} if board else {"block": 256}))
    assert vibzip.open(tmp_path / "signal.vibz").info.limited


@pytest.mark.parametrize("board", [None, "icebreaker"])
def test_a_loud_tone_over_faint_noise(tmp_path, board):
    tone = 4e6 * np.sin(2 * np.pi * 1234.5 / RATE * np.arange(9000))
    noise = np.random.default_rng(9).normal(0, 1e-4 * tone.std(), len(tone))
    check(tmp_path, np.round(tone + noise), board=board, **({"prd": 0.5} if board else {"snr": 20}))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")

    def trained(codec, **options):
        path = folder / codec
        if not path.exists():
            model = vibzip.train(gearbox(30_000, 11), rate=RATE, codec=codec, **options)
            vibzip.save_model(model, path)
        return path

    return trained


@pytest.mark.parametrize("block", [64, 512, 2048])
def test_a_prior_at_a_shorter_its_own_and_a_longer_block(tmp_path, seen, models, block):
    check(tmp_path, gearbox(5000, 12), models("mdct", block=512), block=block, prd=5)
    assert seen["block"] == {block}


def test_trained_weights(tmp_path, models):
    check(tmp_path, gearbox(5000, 13), models("aedcst"), prd=5)


@pytest.mark.parametrize("codec", ["mdct", "aedcst"])
def test_constant_stretches(tmp_path, codec):
    signal = counts(14_000, 14)
    signal[:3000], signal[5000:11_000] = 0, 1234
    check(tmp_path, signal, codec=codec, block=64, segment=0.16, prd=5)


@pytest.mark.parametrize("codec", ["mdct", "aedcst", "raw"])
def test_gaps_and_channels(tmp_path, codec):
    signal = np.stack([counts(5000, 15), counts(5000, 16, rms=50), counts(5000, 17)], axis=1)
    signal[:70, 0] = signal[1000:1300, 0] = signal[1303:2000, 0] = signal[4900:, 1] = np.nan
    check(tmp_path, signal, codec=codec)


def test_a_few_samples(tmp_path):
    signal = counts(5, 18)
    check(tmp_path, signal, codec="mdct")


@pytest.mark.parametrize(("rms", "width"), [(2000, 2), (500_000, 3)])
def test_raw_is_exact(tmp_path, rms, width):
    signal = counts(6000, 19, rms) / 2**15
    np.testing.assert_array_equal(check(tmp_path, signal, codec="raw", tolerance=0)[:, 0], signal)
    assert (tmp_path / "signal.vibz").stat().st_size // len(signal) == width


@pytest.mark.parametrize("packet", [20, 256])
def test_the_shortest_and_longest_packets(tmp_path, packet):
    check(tmp_path, gearbox(4000, 20), packet=packet, prd=5)
    wire = (tmp_path / "signal.capture").read_bytes()
    assert max(map(len, wire.split(b"\0"))) + 1 == packet


@pytest.mark.parametrize(
    ("options", "samples"),
    [
        ({"block": 256, "prd": 30, "segment": 0.32, "packet": 100}, 6000),
        ({"codec": "aedcst", "prd": 30, "segment": 0.32, "packet": 100}, 6000),
        *(({"codec": "raw", "packet": 20}, samples) for samples in range(30, 43)),
    ],
    ids=str,
)
def test_each_packet_lost_in_turn(tmp_path, seen, options, samples):
    signal = np.stack([counts(samples, 21), counts(samples, 22)], axis=1)
    _, capture = encode(tmp_path, signal, **options)
    packets = capture.read_bytes().split(b"\0")
    partial = 0
    for lost in range(len(packets) - 1):
        capture.write_bytes(b"\0".join(packets[:lost] + packets[lost + 1 :]))
        decoded = agreed(capture)
        present = ~np.isnan(decoded)
        partial += 0.5 < present.mean() < 1
        if options.get("codec") == "raw":
            np.testing.assert_array_equal(decoded[present], signal[present])
    assert partial
    assert seen["lost ends"] == {False, True}


@pytest.mark.parametrize("options", [{"codec": "raw"}, {"block": 512, "prd": 0.5}], ids=str)
def test_a_file_cut_in_the_middle_of_a_segment(tmp_path, seen, options):
    file, _ = encode(tmp_path, counts(20_000, 22), **options)
    file.write_bytes(file.read_bytes()[:12_000])
    assert 0.2 < np.isnan(agreed(file)).mean() < 0.9
    assert seen["lost ends"] == {True}


def test_a_file_whose_description_is_damaged(tmp_path):
    file, _ = encode(tmp_path, counts(5000, 23), codec="raw")
    file.write_bytes(file.read_bytes()[:20] + file.read_bytes()[21:])
    assert not np.isnan(agreed(file)).any()


def test_the_worked_examples(tmp_path):
    examples = re.findall(r"```hex\n(.*?)```", plain.PAGE.read_text(encoding="utf-8"), re.S)
    paths = tmp_path / "example.capture", tmp_path / "example.vibz"
    for path, example in zip(paths, examples, strict=True):
        path.write_bytes(bytes.fromhex("".join(row.split("  ")[0] for row in example.splitlines())))
    assert agreed(paths[0])[:, 0].tolist() == [0.5, -(2**-15), -1]
    assert agreed(paths[1])[:4, 0].round(2).tolist() == [107.45, 100.45, 86.94, 67.91]
