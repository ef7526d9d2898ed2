import zlib

import numpy as np
import pytest

from vibzip.host.codecs import hybrid
from vibzip.model.errors import InputError


def test_the_three_lists_on_a_case_worked_by_hand():
    code = hybrid.encode(np.array([3, -1, 2, 0, 0, 0, 0, 1, 300], np.int16))
    assert code[:4] == bytes([6, 0, 1, 0])
    v1, v2, c2 = [6, 1, 4, 0, 2, 255], [4], [3]
    assert list(zlib.decompress(code[4:], -15)) == v1 + v2 + c2
    assert code[-2:] == (600).to_bytes(2, "little")


@pytest.mark.parametrize("seed", range(40))
def test_round_trip(seed):
    random = np.random.default_rng(seed)
    size = random.choice([1, 64, 5000, 52_416])
    levels = random.integers(-32768, 32768, size) >> random.integers(16)
    levels = (levels * (random.random(size) < random.choice([0, 0.001, 0.6, 1]))).astype(np.int16)
    assert np.array_equal(hybrid.decode(hybrid.encode(levels), size), levels)


def test_it_comes_within_a_tenth_of_a_bit_of_the_entropy_when_there_are_no_runs():
    levels = np.arange(40_000) % 2 * 16 + np.random.default_rng(0).integers(1, 17, 40_000)
    assert 5 <= 8 * len(hybrid.encode(levels.astype(np.int16))) / len(levels) < 5.1


def test_a_mangled_code_is_refused_or_gives_the_right_count():
    random = np.random.default_rng(0)
    code = hybrid.encode((random.laplace(size=640) * 90).astype(np.int16) * np.int16(2))
    refused = 0
    for _ in range(500):
        mangled = bytearray(code[: random.choice([len(code), random.integers(1, len(code))])])
        mangled[random.integers(len(mangled))] ^= random.integers(1, 256)
        try:
            assert hybrid.decode(bytes(mangled), 640).shape == (640,)
        except InputError:
            refused += 1
    assert refused > 250
