"""Every bound fits its word, the worst inputs come near, and a model past a limit is refused."""

import copy
from dataclasses import replace
from fractions import Fraction
from functools import cache

import numpy as np
import pytest

import vibzip
from vibzip.host.cli import main
from vibzip.host.toolchain.widths import table, words
from vibzip.model.bounds import butterflies, loadable
from vibzip.model.bounds.intervals import Bound, root
from vibzip.model.codecs.lapped.learned import SAG, SAG_BITS
from vibzip.model.dsp import dcst, dct4, fixed
from vibzip.model.dsp.dct4 import NORM_LIMIT
from vibzip.model.errors import InputError
from vibzip.model.format1 import generic
from vibzip.model.format1.layout import BLOCKS
from vibzip.model.stream.geometry import Geometry, Transform
from vibzip.sim.stimuli import AEDCST, extreme_model, worst_for_dcst, worst_for_dense

WORDS = np.arange(-32768, 32768)
MATRICES = [AEDCST, Geometry(Transform.MATRIX, 256, 8)]
SIGNS = [Geometry(Transform.SIGNS, block, 8) for block in (32, 63, 255, 256)]


def named(bounds):
    return {bound.name: bound for bound in bounds}


def assert_reached(bound, values, slack):
    """The values keep within the bound, and one is within `slack` of an end."""
    low, high = int(np.min(values)), int(np.max(values))
    assert bound.low <= low and high <= bound.high
    assert min(low - bound.low, bound.high - high) <= slack


def inside_dcst(blocks):
    """Every butterfly's sums and results, in words too wide to wrap."""
    wires, sums = blocks.T.astype(np.int64), []
    for a, b, angle in dcst.network(64).butterflies:
        cos, sin = dcst.cos_sin(angle, 64)
        sums.append(np.array([[cos, sin], [sin, -cos]]) @ wires[[a, b]] + (1 << 14))
        wires[[a, b]] = sums[-1] >> 15
    outputs = [sign * wires[address] for address, sign in dcst.network(64).outputs]
    return np.array(sums), np.array(sums) >> 15, np.transpose(outputs)


def stretched(factor):
    weights = np.rint(generic.folded().weights * factor).astype(np.int16)
    return {"weights": weights}


@cache
def most_stretch():
    """To a part in 10,000, the most by which a matrix that loads can stretch."""
    for factor in np.arange(1.01, 1.03, 1e-4):
        try:
            replace(generic.folded(), **stretched(factor + 1e-4))
        except InputError:
            return factor
    raise AssertionError("no stretch was refused")


def test_a_word_holds_just_its_range():
    assert Bound("x", -128, 127, 8).fault is None
    assert Bound("x", -129, 0, 8).fault == "x could reach -129 and overflow its 8 bits"
    assert Bound("x", 0, 128, 8).fault == "x could reach 128 and overflow its 8 bits"
    assert Bound("x", 0, 255, 8, signed=False).fault is None
    assert "256" in Bound("x", 0, 256, 8, signed=False).fault


@pytest.mark.parametrize("value", [0, 1, 2, 64, Fraction(1, 3), 2**62 + 1])
def test_a_root_is_rounded_up(value):
    assert root(value) ** 2 >= value
    assert max(root(value) - Fraction(1, 2**31), 0) ** 2 <= value


@pytest.mark.parametrize(
    "make",
    [
        *(lambda g=g: extreme_model(g) for g in MATRICES + SIGNS),
        *(lambda n=n: generic.mdct(n) for n in BLOCKS[Transform.MDCT]),
        lambda: replace(generic.folded(), **stretched(most_stretch())),
    ],
)
def test_every_word_of_the_worst_models_fits(make):
    bounds = words(make())
    assert [bound.fault for bound in bounds if bound.fault] == []
    assert table(bounds).count("\n") == len(bounds) + 1 > 7


@pytest.mark.parametrize("geometry", MATRICES + SIGNS, ids=str)
def test_the_papers_sums_and_levels_reach_their_bounds(geometry):
    model = extreme_model(geometry)
    bounds, blocks = named(model.bounds()), worst_for_dense(model).astype(np.int64)
    terms = np.r_[blocks, -1 - blocks][:, None] * model.weights
    partial = terms.cumsum(axis=2) + model.biases[:, None]
    assert_reached(bounds["sum"], partial, np.abs(model.weights).sum(axis=1).max())
    every_word = np.repeat(WORDS[:, None], len(model.scales), axis=1)
    assert_reached(bounds["level"], fixed.quantise(every_word, model.thresholds, model.scales), 0)


def test_the_papers_dcst_comes_near_its_bounds():
    bounds, random = named(butterflies.after_tanh()), np.random.default_rng(0)
    peak = bounds["tanh"].high
    blocks = np.r_[worst_for_dcst(), random.choice([-peak, peak], (300, 64))]
    sums, results, outputs = inside_dcst(blocks)
    assert np.array_equal(outputs, dcst.transform(blocks))
    assert_reached(bounds["tanh"], blocks, 0)
    assert_reached(bounds["DCST result"], results, 16)
    assert_reached(bounds["DCST sum"], sums, 40 << 15)


def test_the_sag_only_moves_a_word_toward_zero():
    sagged = WORDS - SAG[WORDS >> 16 - SAG_BITS]
    assert np.all(np.abs(sagged) <= np.abs(WORDS))


@pytest.mark.parametrize("seed", range(6))
def test_a_matrixs_gains_are_bounded_closely(seed):
    random, shift = np.random.default_rng(seed), 9
    turn = np.linalg.qr(random.normal(size=(64, 64)))[0]
    weights = np.rint(turn * random.normal(1, seed / 1000, 64) * 2**shift).astype(np.int16)
    least, most = np.sqrt(np.array(loadable.squared_gains(weights, shift), float))
    gains = np.linalg.svd(weights / 2**shift, compute_uv=False)
    assert least < gains[-1] < gains[0] < most
    assert most - least < 2.5 * (gains[0] - gains[-1])
    # Rounding alone, at the coarsest shift, leaves room to spare.
    assert seed or 0.988 < least < most < 1.012


def test_the_worst_matrix_that_loads_is_safe():
    model = replace(generic.folded(), **stretched(most_stretch()))
    bounds, weights = named(model.bounds()), model.weights.astype(np.int64)
    # Along a row, for its sum; and what the matrix turns into each of the DCST's own rows.
    shapes = np.r_[weights, worst_for_dcst() @ weights, dcst.matrix(64) @ weights]
    blocks = np.trunc(shapes * NORM_LIMIT / np.linalg.norm(shapes, axis=1)[:, None]).astype(int)
    sums = np.r_[blocks, -blocks] @ weights.T + (1 << model.shift - 1)
    assert_reached(bounds["sum"], sums, 8 << model.shift)
    shifted = sums >> model.shift
    assert_reached(bounds["shifted sum"], shifted, 8)
    _, results, _ = inside_dcst(shifted - SAG[shifted >> 16 - SAG_BITS])
    assert_reached(bounds["DCST result"], results, 500)  # the sag shrinks them


@pytest.mark.parametrize("bits", [6, 7, 10, 11])
def test_the_dct4_comes_near_its_bound(bits):
    size, random = 1 << bits, np.random.default_rng(bits)
    bins = np.r_[0, size - 1, random.integers(size, size=30)] + 0.5
    shapes = np.cos(np.pi / size * np.outer(bins, np.arange(size) + 0.5))
    shapes = np.r_[shapes, -shapes, np.eye(3, size), random.normal(size=(8, size))]
    blocks = np.trunc(shapes * NORM_LIMIT / np.linalg.norm(shapes, axis=1)[:, None])
    blocks = blocks.astype(np.int32)
    for block in blocks:
        dct4.transform(block, bits, np.zeros(dct4.SCRATCH, np.int32))
    bounds = named(butterflies.dct4_by_norm(Fraction(NORM_LIMIT), bits))
    assert_reached(bounds["DCT-IV result"], blocks, 100)


def one_more(array, index=0):
    array = array.copy()
    array.flat[index] += 1 if array.flat[index] > 0 else -1
    return array


def tuned(**fields):
    model = generic.mdct(64)
    return replace(model, **{k: np.full_like(getattr(model, k), v) for k, v in fields.items()})


AT_THE_LIMIT = {
    "sum": (extreme_model, lambda m: {"biases": one_more(m.biases, 1)}),
    "weight": (extreme_model, lambda m: {"weights": one_more(m.weights, m.weights.argmax())}),
    "scale": (extreme_model, lambda m: {"scales": one_more(m.scales, 2)}),
    "DCST result": (
        lambda: replace(generic.folded(), **stretched(most_stretch())),
        lambda _: stretched(most_stretch() + 1e-4),
    ),
    "shifted sum": (generic.folded, lambda _: stretched(1.025)),
    "mean magnitude": (lambda: tuned(priors=2**14 - 1), lambda m: {"priors": one_more(m.priors)}),
    "share of the range": (lambda: tuned(tables=2047), lambda m: {"tables": one_more(m.tables)}),
}


@pytest.mark.parametrize("word", AT_THE_LIMIT)
def test_a_model_just_past_a_limit_is_refused_by_the_words_name(word, tmp_path, capsys):
    make, change = AT_THE_LIMIT[word]
    model, path, cause = make(), tmp_path / "model", f"the model's {word} could "
    vibzip.save_model(model, path)
    assert vibzip.load_model(path).geometry == model.geometry
    with pytest.raises(InputError, match=cause):
        replace(model, **change(model))

    # As another program might write it, with no checks.
    unchecked = copy.copy(model)
    vars(unchecked).update(change(model))
    vibzip.save_model(unchecked, path)
    np.save(tmp_path / "x.npy", np.arange(500.0))
    line = f"encode {tmp_path}/x.npy --rate 1000 --model {path} -o {tmp_path}/x.vibz"
    assert main(line.split()) == InputError.exit_code
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "x.vibz").exists()
