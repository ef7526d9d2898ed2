"""Whatever happens to a file or a capture, each sample is right or lies in a listed gap."""

import warnings

import numpy as np
import pytest

import vibzip
from vibzip.host.container import container


@pytest.fixture(scope="module")
def sound(tmp_path_factory, model, signal):
    folder = tmp_path_factory.mktemp("sound")
    paths = {"file": folder / "a.vibz", "capture": folder / "a.wire"}
    vibzip.encode(signal[:9000], paths["file"], model=model, rate=800, wire=paths["capture"])
    whole = vibzip.decode(paths["file"]).samples
    return {kind: path.read_bytes() for kind, path in paths.items()}, whole


def mangle(data, random, first):
    place, size = int(random.integers(first, len(data))), int(random.choice([1, 3, 400]))
    return [
        data[:place],
        data[:place] + data[place + size :],
        data[:place] + random.bytes(size) + data[place:],
        data[:place] + bytes([data[place] ^ 1 << random.integers(8)]) + data[place + 1 :],
    ][random.integers(4)]


@pytest.mark.parametrize(("kind", "first"), [("file", 33_000), ("capture", 1200)])
def test_random_damage(sound, model, tmp_path, kind, first):
    (files, whole), random, lost = sound, np.random.default_rng(0), []
    for _ in range(100):
        (tmp_path / "x").write_bytes(mangle(files[kind], random, first))
        with vibzip.open(tmp_path / "x", model=model) as reader:
            with pytest.warns(vibzip.VibzipWarning, match="damaged|cut short|incomplete"):
                decoded = reader.read().samples
            expected = whole.copy()
            for channel, start, stop in reader.info.gaps:
                expected[start:stop, channel - 1] = np.nan
        np.testing.assert_array_equal(decoded, expected)
        lost.append(np.isnan(decoded).sum())
    assert np.median(lost) <= 2 * 800


def test_a_listener_that_joins_late_gets_the_rest(sound, model, tmp_path):
    files, whole = sound
    (tmp_path / "x").write_bytes(files["capture"][len(files["capture"]) // 2 :])
    with pytest.warns(vibzip.VibzipWarning):
        decoded = vibzip.decode(tmp_path / "x", model=model).samples
    assert np.isnan(decoded[:4000]).all()
    assert np.array_equal(decoded[5600:], whole[5600:])


def test_a_file_with_a_damaged_model_decodes_with_a_copy_of_it(sound, model, tmp_path):
    files, whole = sound
    (tmp_path / "x").write_bytes(files["file"][:500] + b"?" + files["file"][501:])
    with pytest.raises(vibzip.InputError, match="give --model"):
        vibzip.decode(tmp_path / "x")
    with pytest.warns(vibzip.VibzipWarning, match="none of these samples is lost"):
        assert np.array_equal(vibzip.decode(tmp_path / "x", model=model).samples, whole)


def test_a_file_with_a_damaged_signature_loses_nothing(sound, tmp_path):
    (tmp_path / "x").write_bytes(b"??" + sound[0]["file"][2:])
    with pytest.warns(vibzip.VibzipWarning, match="none of these samples is lost"):
        assert np.array_equal(vibzip.decode(tmp_path / "x").samples, sound[1])


def test_halves_of_two_like_recordings_are_not_joined(sound, model, signal, tmp_path):
    vibzip.encode(signal[-9000:], tmp_path / "b", model=model, rate=800, wire=tmp_path / "wire")
    (tmp_path / "x").write_bytes(
        sound[0]["capture"][:3000] + (tmp_path / "wire").read_bytes()[-3000:]
    )
    with pytest.raises(vibzip.InputError, match="more than one recording"):
        vibzip.decode(tmp_path / "x", model=model)


def test_two_captures_end_to_end_are_not_taken_for_one(sound, model, tmp_path):
    (tmp_path / "x").write_bytes(sound[0]["capture"] * 2)
    with pytest.raises(vibzip.InputError, match="more than one recording"):
        vibzip.decode(tmp_path / "x", model=model)


def test_nonsense_under_a_good_checksum_is_not_believed(sound, tmp_path):
    data, random, refused = sound[0]["file"], np.random.default_rng(0), 0
    found = list(container.entries(data))
    for _ in range(300):
        victim = found[random.choice([0, 1, 2, -1])]
        content = bytearray(victim.content)
        content[random.integers(min(len(content), 400 if victim == found[0] else 40))] ^= 255
        entry = container.entry(victim.kind, bytes(content))
        (tmp_path / "x").write_bytes(
            data[: victim.extent.start] + entry + data[victim.extent.stop :]
        )
        try:
            with warnings.catch_warnings(action="ignore"), vibzip.open(tmp_path / "x") as reader:
                assert sum(map(len, reader.chunks(reader.span()))) == reader.info.samples
        except vibzip.InputError:
            refused += 1
    assert refused > 100
