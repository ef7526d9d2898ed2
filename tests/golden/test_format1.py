"""Files, captures and models of format 1 stay readable, and its models still serve `encode`.

The files in `format1` are never regenerated. If a test here fails, users' files would fail too. A
new version of a format adds a folder of its own beside that one, which stays.

`input.npy` is two channels of the synthetic gearbox: one that fits 16 bits, and one with an offset
that does not. All are multiples of a power of two, so their sums are exact on any machine. Each
name has a `.vibz` file, the same stream as it was on the `.wire`, the decoded `.npy`, and if it was
trained a `.vibm` model. `sensor` is three segments of an ADXL345, which was silent for the second.
"""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

import vibzip
from vibzip.host.codecs import hybrid
from vibzip.host.container import chapters, container, summary
from vibzip.host.encoding.feeding import feed
from vibzip.model.codecs import raw, serialised
from vibzip.model.codecs.loading import set_up
from vibzip.model.format1 import parsing
from vibzip.model.format1 import wire as old_wire
from vibzip.model.metrics import prdn
from vibzip.model.stream import node, packets
from vibzip.model.stream.binary_scaling import BinaryScaling
from vibzip.model.stream.description import Description
from vibzip.model.stream.scaling import Scaling

FOLDER = Path(__file__).parent / "format1"
RATE = 512
"""So low that a short recording has several segments."""
RECORDINGS = {
    "mdct": {"codec": "mdct"},
    "aedcst": {"codec": "aedcst", "bitrate": 10_000, "packet": 64},
    "raw": {"codec": "raw"},
    **{
        name: {"model": FOLDER / f"{name}.vibm"}
        for name in ("mdct-trained", "aedcst-trained", "aedcst-paper", "cs-learned", "cs-signs")
    },
}
NAMES = [*RECORDINGS, "sensor"]
TRAINED = [name for name in RECORDINGS if "model" in RECORDINGS[name]]
STRIDES = {"sensor": 13}
"""Of a longer recording, only every so many samples are kept."""

# Of the sensor's gap, and of the cap.
pytestmark = pytest.mark.filterwarnings("ignore::vibzip.VibzipWarning")


def original():
    return vibzip.Recording(np.load(FOLDER / "input.npy"), RATE, ("x", "z"), ("g", "m/s²"))


def expected(name):
    return json.loads((FOLDER / "expected.json").read_text("utf-8"))[name]


def tokens_of(reader):
    """A hash of the whole numbers that every segment parses to."""
    digest, geometry = hashlib.sha256(), reader.model.geometry
    for channel, position, length, content in reader.index.segments(range(reader.info.samples)):
        saturated = 0
        if geometry.is_tuned:
            parsed = parsing.parse(BinaryScaling.split(content)[1], length, reader.model)
            tokens = parsed.steps, parsed.scales, parsed.gains, parsed.knots
        elif geometry == raw.RAW:
            tokens = (np.frombuffer(BinaryScaling.split(content)[1], "<i2", length),)
        else:
            saturated, code = int.from_bytes(content[:2], "little"), Scaling.split(content[2:])[1]
            tokens = (hybrid.decode(code, -(-length // geometry.block) * geometry.size),)
        for numbers in ((channel, position, length, saturated), *tokens):
            digest.update(np.asarray(numbers).astype("<i8").tobytes())
    return digest.hexdigest()


def assert_alike(found, wanted):
    """Floats closely, and all else exactly. Facts may be added, but not changed."""
    if isinstance(wanted, dict):
        for key, value in wanted.items():
            assert_alike(found[key], value)
    elif isinstance(wanted, list):
        for pair in zip(found, wanted, strict=True):
            assert_alike(*pair)
    else:
        assert found == (pytest.approx(wanted) if isinstance(wanted, float) else wanted)


def assert_decodes(reader, name):
    assert tokens_of(reader) == expected(name)["tokens"]
    samples = reader.read().samples[:: STRIDES.get(name, 1)]
    np.testing.assert_allclose(samples, np.load(FOLDER / f"{name}.npy"), rtol=0, atol=2e-5)


@pytest.mark.parametrize("name", NAMES)
def test_a_file_opens_whole_and_decodes(name):
    with vibzip.open(FOLDER / f"{name}.vibz") as reader:
        assert reader.info.damage is None
        assert_alike(summary.facts(reader.info), expected(name)["info"])
        assert_decodes(reader, name)


def test_a_file_opens_from_its_digests(monkeypatch):
    monkeypatch.setattr(chapters, "LONG_FILE", 0)
    with vibzip.open(FOLDER / "sensor.vibz") as reader:
        facts = summary.facts(reader.info)
        assert facts["unchecked_bytes"] > 0
        assert_alike(facts | {"unchecked_bytes": 0}, expected("sensor")["info"])
        assert_decodes(reader, "sensor")


@pytest.mark.parametrize("name", NAMES)
def test_a_capture_decodes(name):
    """With no model, it relies on the built-in ones staying as they are."""
    model = RECORDINGS.get(name, {}).get("model")
    with vibzip.open(FOLDER / f"{name}.wire", model=model) as reader:
        assert reader.info.damage is None
        assert_decodes(reader, name)


@pytest.mark.parametrize("name", [name for name in RECORDINGS if name != "raw"])
def test_the_gatewares_golden_model_still_gives_the_same_bytes(name):
    """`raw` rounded the input's second channel, and now refuses it."""
    options = RECORDINGS[name]
    with vibzip.open(FOLDER / f"{name}.vibz") as reader:
        model, description = reader.model, reader.index.description
    size = packets.payload_size(options.get("packet", packets.DEFAULT_SIZE))
    loaded = set_up(model, description, size, None, options.get("bitrate"))
    bodies = node.run(loaded, feed(original(), description, loaded), size)
    assert b"".join(map(packets.seal, bodies)) == (FOLDER / f"{name}.wire").read_bytes()


@pytest.mark.parametrize("suffix", ["vibm", "vibz"])
@pytest.mark.parametrize("name", TRAINED)
def test_a_model_still_serves_encode(name, suffix, tmp_path):
    model, file, wire = FOLDER / f"{name}.{suffix}", tmp_path / "new.vibz", tmp_path / "new.wire"
    result = vibzip.encode(original(), file, model=model, wire=wire)
    assert file.read_bytes()[container.SIGNATURE_BYTES - 1] == 2
    assert result.info.codec == expected(name)["info"]["codec"]
    decoded, loaded = vibzip.decode(file).samples, vibzip.load_model(model)
    assert np.array_equal(vibzip.decode(wire, model=model).samples, decoded)
    if not loaded.geometry.is_tuned:
        np.testing.assert_allclose(decoded, np.load(FOLDER / f"{name}.npy"), rtol=0, atol=2e-5)
    elif loaded.prd:
        for before, after in zip(original().samples.T, decoded.T, strict=True):
            assert 0.8 * loaded.prd < prdn(before, after) < 1.01 * loaded.prd
    else:
        assert result.checked.passed


@pytest.mark.parametrize("name", ["mdct", "aedcst", "raw"])
def test_a_file_with_no_trained_model_still_serves_as_one(name, tmp_path):
    counts = np.rint(1000 * original().samples)
    result = vibzip.encode(counts, tmp_path / "new.vibz", model=FOLDER / f"{name}.vibz", rate=RATE)
    assert result.info.codec == name
    assert result.checked.passed if result.checked else result.info.prd == 0


@pytest.mark.parametrize("name", TRAINED)
def test_a_model_keeps_its_bytes_and_its_fingerprint(name, tmp_path):
    model = vibzip.load_model(FOLDER / f"{name}.vibm")
    assert serialised.fingerprint_of(model).hex() == expected(name)["info"]["model"]
    vibzip.save_model(model, tmp_path / "again.vibm")
    assert (tmp_path / "again.vibm").read_bytes() == (FOLDER / f"{name}.vibm").read_bytes()


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("mdct.vibz", vibzip.open),
        ("mdct.vibz", vibzip.load_model),
        ("cs-signs.vibm", vibzip.load_model),
    ],
)
def test_a_newer_file_is_refused(name, load, tmp_path):
    data = bytearray((FOLDER / name).read_bytes())
    newer = container.VERSIONS[bytes(data[: container.SIGNATURE_BYTES - 1])] + 1
    assert data[container.SIGNATURE_BYTES - 1] == 1
    data[container.SIGNATURE_BYTES - 1] = newer
    (tmp_path / name).write_bytes(data)
    with pytest.raises(vibzip.InputError, match=f"has format {newer}.*upgrade vibzip"):
        load(tmp_path / name)


@pytest.mark.parametrize("name", ["raw.wire", "sensor.wire"])
def test_a_newer_stream_is_refused(name, tmp_path):
    bodies = packets.Splitter().feed((FOLDER / name).read_bytes())
    record = next(filter(None, map(old_wire.Assembler().feed, bodies)))
    assert record.content[0] == 1
    newer = bytes([Description.version + 1]) + record.content[1:]
    newer += old_wire.trailer(newer, record.position, 0)
    sliced = old_wire.slices(record.kind, 0, newer, packets.payload_size(packets.DEFAULT_SIZE))
    (tmp_path / name).write_bytes(b"".join(map(packets.seal, sliced)))
    with pytest.raises(vibzip.InputError, match="format that this vibzip does not know; upgrade"):
        vibzip.open(tmp_path / name)
