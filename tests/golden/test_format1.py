"""Files of format 1 stay readable, and the same input still gives the same bytes.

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
from vibzip.host.container import chapters, container, stored, summary
from vibzip.model.codecs import raw, serialised
from vibzip.model.format1 import parsing
from vibzip.model.format1 import wire as old_wire
from vibzip.model.format1.description import VERSION
from vibzip.model.stream import packets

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
STRIDES = {"sensor": 13}
"""Of a longer recording, only every so many samples are kept."""

# Of the sensor's gap, of what raw rounds, and of the cap.
pytestmark = pytest.mark.filterwarnings("ignore::vibzip.VibzipWarning")


def encode(name, path, wire):
    recording = vibzip.Recording(np.load(FOLDER / "input.npy"), RATE, ("x", "z"), ("g", "m/s²"))
    vibzip.encode(recording, path, wire=wire, **RECORDINGS[name])


def expected(name):
    return json.loads((FOLDER / "expected.json").read_text("utf-8"))[name]


def tokens_of(reader):
    """A hash of the whole numbers that every segment parses to."""
    digest, geometry = hashlib.sha256(), reader.model.geometry
    for head, entry in reader.index.segments(range(reader.info.samples)):
        segment = stored.family(geometry).from_entry(head, entry, geometry)
        if geometry.is_tuned:
            parsed = parsing.parse(segment.packed, head.length, reader.model)
            tokens = parsed.steps, parsed.scales, parsed.gains, parsed.knots
        elif geometry == raw.RAW:
            tokens = (raw.unpack(segment.packed, head.length),)
        else:
            tokens = (segment.levels,)
        for numbers in (head, *tokens):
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


@pytest.mark.parametrize("name", RECORDINGS)
def test_the_input_still_gives_the_same_bytes(name, tmp_path):
    encode(name, tmp_path / "again.vibz", tmp_path / "again.wire")
    assert (tmp_path / "again.wire").read_bytes() == (FOLDER / f"{name}.wire").read_bytes()


@pytest.mark.parametrize("name", [name for name in RECORDINGS if "model" in RECORDINGS[name]])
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
    data, newer = bytearray((FOLDER / name).read_bytes()), container.VERSION + 1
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
    newer = bytes([VERSION + 1]) + record.content[1:]
    newer += old_wire.trailer(newer, record.position, 0)
    sliced = old_wire.slices(record.kind, 0, newer, packets.payload_size(packets.DEFAULT_SIZE))
    (tmp_path / name).write_bytes(b"".join(map(packets.seal, sliced)))
    with pytest.raises(vibzip.InputError, match="format that this vibzip does not know; upgrade"):
        vibzip.open(tmp_path / name)
