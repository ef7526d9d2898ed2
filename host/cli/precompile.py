"""Compiles the decoder and the checks in another process, while `encode` compiles the encoder.

numba compiles one function at a time in a process. `encode` later finds these in its cache.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from vibzip.host.codecs import synthesis
from vibzip.host.diagnosis.checks import Reference
from vibzip.model.codecs.interface import Edge, Quality
from vibzip.model.codecs.lapped.bitstream import layout
from vibzip.model.codecs.lapped.models import Mdct
from vibzip.model.stream.statistics import Statistics

_SILENT_FRAME = bytes([1, 0, layout.CLOSES | 1 << layout.FLAG_BITS])
"""One byte long: a closing block that is not coded, with no change of offset."""


@contextmanager
def in_background() -> Iterator[None]:
    # -P keeps a user's own files out of the imports. If it fails, only time is lost.
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__], stderr=subprocess.DEVNULL
    ) as child:
        try:
            yield
        finally:
            child.kill()


def main() -> None:
    block = layout.BLOCKS[0]
    header = layout.Header(2, True, False, Quality.DEFAULT, block, 0)
    trailer = layout.trailer(0, Statistics(block, 0, 0, 0, 0, 0), 0)
    samples = np.empty(block)
    synthesis.synthesise(header.to_bytes() + _SILENT_FRAME + trailer, Mdct(), 1.0, 0.0, samples)
    synthesis.join(*[Edge(samples, 0.0)] * 2)
    Reference(np.arange(block), 1)


if __name__ == "__main__":
    main()
