"""The headline figures on the ten public recordings. bench/ has the tables behind them."""

import pytest
from scipy.stats import gmean

import vibzip
from bench.recordings import THE_TEN
from vibzip.host.diagnosis import checks as diagnosis
from vibzip.model.metrics import prdn


@pytest.fixture(scope="module")
def the_ten(data_dir):
    return [(*source.split(), source.rate) for source in THE_TEN]


@pytest.mark.parametrize(("codec", "most"), [(None, 1.20), ("aedcst", 1.50)])
def test_bits_at_prd_17(the_ten, tmp_path, codec, most):
    bits, path = [], tmp_path / "x.vibz"
    for seen, unseen, rate in the_ten:
        model = vibzip.train(seen, rate=rate, codec=codec, prd=17)
        bits.append(vibzip.encode(unseen, path, model=model, rate=rate).info.bits_per_sample)
        assert prdn(unseen, vibzip.decode(path).samples[:, 0]) < 17.3
    assert gmean(bits) < most


@pytest.mark.parametrize(("codec", "most"), [("mdct", 2.7), ("aedcst", 3.6)])
def test_the_default_keeps_the_diagnosis_with_no_model(the_ten, tmp_path, codec, most):
    bits, path = [], tmp_path / "x.vibz"
    for _, unseen, rate in the_ten:
        bits.append(vibzip.encode(unseen, path, codec=codec, rate=rate).info.bits_per_sample)
        checks = diagnosis.compare(unseen, vibzip.decode(path).samples[:, 0], rate)
        assert [check for check in checks if not check.passed] == []
    assert gmean(bits) < most
