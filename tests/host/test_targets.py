"""The headline figures on the ten public recordings. bench/ has the tables behind them."""

import pytest
from scipy.stats import gmean

import vibzip
from bench import signals
from bench.diagnosis import pair_changes
from bench.recordings import THE_TEN
from bench.round_trip import round_trip
from vibzip.host.diagnosis.checks import compare
from vibzip.model.codecs.interface import FULL_SCOPE, Scope
from vibzip.model.metrics import prdn


@pytest.fixture(scope="module")
def the_ten(data_dir):
    return [(*source.split(), source.rate) for source in THE_TEN]


def bits_of_a_pass(samples, rate, scope=FULL_SCOPE, **options):
    bits, decoded = round_trip(samples, rate, **options)
    assert [check for check in compare(samples, decoded, rate, scope) if not check.passed] == []
    return bits


@pytest.mark.parametrize(
    ("codec", "trained", "most"),
    [("mdct", False, 1.10), ("mdct", True, 1.06), ("aedcst", False, 1.45), ("aedcst", True, 1.45)],
)
def test_bits_at_prd_17(the_ten, codec, trained, most):
    bits = []
    for seen, unseen, rate in the_ten:
        options = {"codec": codec}
        if trained:
            options = {"model": vibzip.train(seen, rate=rate, codec=codec, prd=17)}
        size, decoded = round_trip(unseen, rate, prd=17, **options)
        assert prdn(unseen, decoded) < 17.3
        bits.append(size)
    assert gmean(bits) < most


@pytest.mark.parametrize(
    ("options", "scope", "most"),
    [
        ({}, FULL_SCOPE, 2.3),
        ({"board": "icebreaker"}, Scope(60), 3.0),
        ({"board": "ulx3s-25f"}, FULL_SCOPE, 3.0),
        ({"codec": "aedcst"}, Scope(50, 10), 3.2),
    ],
    ids=str,
)
def test_the_default_keeps_the_diagnosis_with_no_model(the_ten, options, scope, most):
    assert gmean([bits_of_a_pass(x, rate, scope, **options) for _, x, rate in the_ten]) < most


def test_the_real_hard_signals(data_dir):
    assert gmean([bits_of_a_pass(each.samples, each.rate) for each in signals.long_real()]) < 2.6
    for each in signals.formats():
        bits_of_a_pass(each.samples, each.rate)


def test_the_report_agrees_with_encode_on_a_run_up(data_dir, tmp_path):
    """It is too long to be checked in one piece, and its speed channel changes all along."""
    source, path = data_dir / "runup/accel_with_rpm.wav", tmp_path / "x.vibz"
    assert vibzip.encode(vibzip.read(source), path).checked.passed
    assert vibzip.report(path, tmp_path / "x.html", original=source).passed


@pytest.mark.parametrize(("folder", "most"), [("femto", 4.8), ("ims", 3.1)])
def test_snapshots_on_disk(data_dir, tmp_path, folder, most):
    bits, path = [], tmp_path / "x.vibz"
    for recording in list(signals.snapshots(folder))[::4]:
        assert vibzip.encode(recording, path).checked.passed
        bits.append(8 * path.stat().st_size / recording.samples.size)
    assert gmean(bits) < most


def test_an_snr_of_20_keeps_coherence_and_transfer_function(data_dir):
    _, coherence, gain = pair_changes(snr=20)
    assert coherence < 0.03 and gain < 0.3
