"""A report tells the truth about sound, spoilt, damaged and odd files."""

import base64
import json
import re
import tracemalloc
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

import vibzip
from vibzip import InputError, Recording
from vibzip.host.container import container
from vibzip.host.container.stored import from_entry
from vibzip.host.decoding import assembly
from vibzip.host.diagnosis import sampling
from vibzip.host.diagnosis.checks import LIMITS
from vibzip.host.report import page, report, reporting
from vibzip.host.report.levels import Moments, Velocity
from vibzip.model import synthetic

RATE = synthetic.RATE
X = synthetic.gearbox(51_200, seed=3)
PAIR = np.stack([X, synthetic.gearbox(len(X), seed=4)], axis=1)

pytestmark = pytest.mark.filterwarnings("error", "ignore::vibzip.VibzipWarning")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def undrawn(monkeypatch):
    """Drawing takes most of the time."""
    monkeypatch.setattr(reporting, "panels", lambda survey: [])


def encoded(signal=X, **options):
    vibzip.encode(signal, "in.vibz", **{"rate": RATE} | options)
    return "in.vibz"


def reported(path="in.vibz", **options):
    result = report(path, "out.html", **options)
    assert json.loads(json.dumps(result.facts(), allow_nan=False)) == result.facts()
    assert result.headline in result.text()
    return result, result.path.read_text("utf-8")


def statuses(channel):
    return {row.name: row.status for row in channel.checks}


def drawn_text(html):
    images = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', html)
    return ["".join(ElementTree.fromstring(base64.b64decode(i)).itertext()) for i in images]


def damage(path, is_lost):
    data = bytearray(path.read_bytes())
    with vibzip.open(path) as reader:
        about = reader.index.codec, reader.index.description.tag
    for found in list(container.entries(bytes(data))):
        if found.kind == container.Entry.SEGMENT and is_lost(from_entry(found, *about)):
            data[found.extent.start + 20] ^= 0xFF
    path.write_bytes(data)


def test_the_default_quality_passes_on_a_page_that_stands_alone():
    result, html = reported(encoded(), original=X)
    (channel,) = result.facts()["channels"]
    assert result.passed is result.facts()["passed"] is channel["passed"] is True
    assert [row["name"] for row in channel["checks"]] == list(LIMITS)[:-1]
    assert all(abs(row["deviation"]) <= row["limit"] for row in channel["checks"])
    assert result.prd == pytest.approx(result.info.prd, rel=0.02)
    assert len(drawn_text(html)) == 8
    assert len(html) < 400_000
    assert "<script" not in html
    assert all(url.startswith(("data:", "#")) for url in re.findall(r'(?:src|href)="(.*?)"', html))


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize(
    ("options", "cure"),
    [
        ({"prd": 40}, "without --prd"),
        ({"bitrate": 6000}, "Raise --bitrate"),
        ({"model": None}, "--codec mdct"),
    ],
)
def test_a_failure_comes_with_its_cure(options, cure, model):
    result, html = reported(encoded(**{k: v or model for k, v in options.items()}), original=X)
    assert result.passed is False
    assert cure in result.text()
    assert cure in html
    assert ("Limited by --bitrate" in html) == ("bitrate" in options)


def test_a_file_alone_shows_its_trends():
    result, html = reported(encoded(Recording(X, names=("a",), units=("g",))))
    assert result.passed is None
    assert not result.channels[0].checks
    for title in ("RMS", "Peak", "Velocity RMS", "Kurtosis", "The codec", "Spectrogram"):
        assert f"<figcaption>{title}" in html
    assert any("mm/s" in text for text in drawn_text(html))


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        ("g", 9806.65 / 100 / np.pi),
        ("m/s²", 1e3 / 100 / np.pi),
        ("in/s", 25.4),
        ("V", 0.01 / np.pi),
    ],
)
def test_velocity_is_that_of_a_known_tone(unit, expected):
    tone = np.sqrt(2) * np.sin(2 * np.pi * 50 * np.arange(len(X)) / RATE)
    assert Velocity.of(unit).spectrum(tone, RATE)[1].sum() ** 0.5 == pytest.approx(expected, 0.01)


@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (1e90, 0), (1e-90, 0), (1, 1e6)])
def test_levels_gathered_in_pieces_are_those_of_the_whole(gain, offset):
    moments, x = Moments(), X + np.linspace(0, 2, len(X))
    for piece in np.array_split(gain * x + offset, 7):
        moments.add(piece)
    levels = moments.levels()
    assert levels.rms / gain == pytest.approx(x.std())
    assert levels.crest_factor == pytest.approx(np.abs(x - x.mean()).max() / x.std())
    assert levels.kurtosis == pytest.approx(stats.kurtosis(x, fisher=False))


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize("segment", [1, None])
def test_links_are_judged_by_the_busiest_second(segment):
    waking = np.where(np.arange(len(X)) < 3 * RATE, 0, X)
    result, _ = reported(encoded(np.stack([waking, waking], axis=1), segment=segment))
    links = {link.name: link for link in result.links}
    uart, zigbee = links["UART, 1 Mbaud"], links["Zigbee"]
    assert uart.needed == pytest.approx(8 * result.info.wire_bytes / 4)
    assert uart.needed < zigbee.needed < zigbee.capacity < zigbee.busiest
    assert uart.fits
    assert not zigbee.fits


def test_gaps_are_left_out_and_never_pass(folder):
    encoded(PAIR, segment=1)
    damage(folder / "in.vibz", lambda head: head.channel == 1 or head.position == 0)
    result, html = reported(original=PAIR)
    partial, lost = result.channels
    assert (result.passed, result.verdict) == (False, "incomplete")
    assert set(statuses(partial).values()) == {"pass"}
    assert partial.facts()["passed"] is False
    assert partial.examined == (range(partial.missing, len(X)),)
    assert set(statuses(lost).values()) == {"not tested"}
    assert "Gaps:" in html
    assert "No sample of this channel is left" in html


def test_gaps_that_the_original_has_too_are_no_loss():
    gapped = np.c_[PAIR, np.full(len(X), np.nan)]
    gapped[:10, 0] = gapped[20_000:21_000, 0] = gapped[-1, 1] = np.nan
    result, html = reported(encoded(gapped[:, :2]), original=gapped[:, :2])
    assert result.passed
    assert [(each.missing, each.lost) for each in result.channels] == [(1010, 0), (1, 0)]
    assert result.channels[0].original.rms == pytest.approx(np.nanstd(gapped[:, 0]))
    assert "The original has gaps" in html
    assert reported(original=PAIR)[0].verdict == "incomplete"
    assert reported(encoded(gapped), original=gapped)[0].verdict == "incomplete"
    with pytest.raises(InputError, match="has gaps that the compressed file has not"):
        report(encoded(PAIR), "out.html", original=gapped[:, :2])


@pytest.mark.parametrize("original", [X, None])
def test_a_file_with_nothing_left(folder, original):
    damage(folder / encoded(), lambda head: True)
    result, _ = reported(original=original)
    assert not result.passed
    assert "100% of the samples are missing" in result.text()


@pytest.mark.parametrize("compared", [True, False])
@pytest.mark.parametrize("x", [X[:1], X[:100], np.full(20_000, 0.1)], ids=len)
def test_short_and_constant_channels(x, compared):
    result, html = reported(encoded(x), original=x if compared else None)
    assert drawn_text(html)
    if compared and not np.ptp(x):
        assert result.passed
        assert statuses(result.channels[0])["Kurtosis"] == "does not apply"


@pytest.mark.usefixtures("undrawn")
def test_clipping_is_counted():
    counts = np.clip(25_000 * X, -32768, 32767).astype(np.int16)
    result, html = reported(encoded(counts, codec="raw"), original=counts)
    assert result.passed
    assert f"full scale in {np.isin(counts, (-32768, 32767)).sum():,} samples" in result.text()
    assert "Clipped within" in html


def test_names_and_units_stay_text():
    name, unit = '<b x="1">{{ 7 }}', "$\\no$<i>&\x01振"
    vibzip.encode(Recording(X[:300], RATE, (name,), (unit,)), "a&b'.vibz")
    _, html = reported("a&b'.vibz")
    assert "&lt;b x=&#34;1&#34;&gt;{{ 7 }}" in html
    assert not any(text in html for text in (name, unit, "a&b'"))
    assert "$\\no$<i>& 振" in drawn_text(html)[0]


@pytest.mark.usefixtures("undrawn")
def test_the_original_gives_the_channels_that_the_file_names():
    table = np.rint(4096 * PAIR[:2000]) / 4096
    np.savetxt("both.csv", table, delimiter=",", header="a,b", comments="")
    encoded(vibzip.read("both.csv", channels=["b"]), codec="raw")
    for options in (
        {"original": "both.csv"},
        {"original": Recording(table, 5000, ("a", "b"))},
        {"original": table[:, 1]},
        {"original": table, "channels": [2], "rate": RATE},
    ):
        result, _ = reported(**options)
        assert result.passed
        assert ("states 5000 Hz" in result.text()) == isinstance(options["original"], Recording)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"original": X[1:]}, "has 51199 samples"),
        ({"original": PAIR}, "give --channel"),
        ({"original": PAIR[:, 1]}, "not the recording that was encoded"),
        ({"original": 9.81 * X}, "its units"),
        ({"original": 0 * X}, "does not match"),
        ({"original": X, "rate": 100}, "leave --rate out"),
        ({"original": "absent.npy"}, "cannot read"),
        ({"channels": [1]}, "are for the original"),
    ],
)
def test_a_wrong_original_is_refused(folder, options, message):
    with pytest.raises(InputError, match=message):
        report(encoded(Recording(X, names=("DE",))), "out.html", **options)
    assert [path.name for path in folder.iterdir()] == ["in.vibz"]


def test_a_decoded_copy_is_no_original():
    with pytest.raises(InputError, match="decoded copy"):
        report(encoded(prd=40), "out.html", original=vibzip.decode("in.vibz"))


@pytest.mark.parametrize("output", ["in.vibz", "x.npy", "other.npy", "link.html"])
def test_the_page_replaces_no_recording(folder, output):
    np.save("x.npy", X)
    np.save("other.npy", X)
    (folder / "link.html").symlink_to(encoded())
    with pytest.raises(InputError, match=r"overwritten|lost"):
        report("in.vibz", output, original="x.npy")


@pytest.mark.usefixtures("undrawn")
def test_an_interrupt_leaves_the_old_page(folder, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    (folder / "out.html").write_text("old")
    monkeypatch.setattr(page, "render", interrupt)
    with pytest.raises(KeyboardInterrupt):
        report(encoded(), "out.html")
    assert sorted(path.name for path in folder.iterdir()) == ["in.vibz", "out.html"]
    assert (folder / "out.html").read_text() == "old"


@pytest.mark.usefixtures("undrawn")
def test_a_long_recording_is_streamed_and_sampled(monkeypatch):
    monkeypatch.setattr(sampling, "_LONGEST_BLOCK", 40_000)
    monkeypatch.setattr(sampling, "_SHORT_LENGTH", 40_000)
    monkeypatch.setattr(sampling, "_STRETCHES", 4)
    monkeypatch.setattr(assembly, "_CHUNK_VALUES", 20_000)
    monkeypatch.setattr(assembly, "_JOB_SAMPLES", 20_000)
    monkeypatch.setattr("vibzip.host.threads.count", lambda: 1)  # each holds blocks of its own
    monkeypatch.setattr("vibzip.host.threads._SCRATCH_BYTES", 0)  # counted, but never touched
    x = np.rint(4096 * np.tile(X, 80))
    encoded(x, codec="raw", segment=1)
    tracemalloc.start()
    result, html = reported(original=x)
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    (channel,) = result.channels
    assert most < 0.6 * x.nbytes
    assert len(channel.examined) in (4, 5)
    assert (channel.examined[0].start, channel.examined[-1].stop) == (0, len(x))
    assert channel.original.rms == pytest.approx(x.std())
    assert "Examined:" in html
    assert "they cover" in result.text()
