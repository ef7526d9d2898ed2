"""Our DEFLATE writer, against zlib's reader and writer."""

import zlib

import numpy as np
import pytest

from vibzip.model.codecs.deflate import deflate


def by_zlib(lists):
    coder = zlib.compressobj(wbits=-15, memLevel=9, strategy=zlib.Z_HUFFMAN_ONLY)
    blocks = [coder.compress(each.tobytes()) + coder.flush(zlib.Z_BLOCK) for each in lists[:-1]]
    return b"".join(blocks) + coder.compress(lists[-1].tobytes()) + coder.flush()


def check(*lists):
    lists = [np.asarray(each, np.uint8) for each in lists]
    data = np.concatenate(lists)
    stream = deflate(data, tuple(np.cumsum([len(each) for each in lists]).tolist())).tobytes()
    reader = zlib.decompressobj(-15)
    assert reader.decompress(stream + b"rest") == data.tobytes()
    assert reader.eof and reader.unused_data == b"rest"
    return len(stream), len(by_zlib(lists))


@pytest.mark.parametrize("seed", range(60))
def test_zlib_reads_it_and_writes_no_less(seed):
    random = np.random.default_rng(seed)
    sizes = (2 ** random.uniform(-1, 13.5, 3)).astype(int) + np.array([1, 0, 0])
    spreads = 2 ** random.uniform(-2, 5, 3)
    lists = [random.exponential(s, n).clip(0, 255) for s, n in zip(spreads, sizes, strict=True)]
    ours, theirs = check(*lists)
    assert ours <= 1.002 * theirs + 2


def test_the_hardest_lists():
    fibonacci = [1, 2]
    while sum(fibonacci) < 100_000:
        fibonacci.append(sum(fibonacci[-2:]))
    # These would have codes of over 20 bits, where 15 are allowed.
    check(np.repeat(np.arange(len(fibonacci)), fibonacci), [255], [])
    check(np.arange(70_000) % 256, [], np.zeros(70_000))
    check([], np.arange(256), np.repeat(np.arange(0, 256, 2), 2 ** (np.arange(128) % 9)))
