"""Fits the entropy coder's tables to synthetic machines, and prints the module that holds them.

No real recording is used, so every real one is data that the tables did not see. The tables are
part of the format: printing others is for a new version of it.
"""

from collections.abc import Sequence
from unittest import mock

import numpy as np
from scipy import signal

from vibzip.host.encoding.trials import Setting
from vibzip.model.codecs.lapped import config, frames, quantiser
from vibzip.model.codecs.lapped.bitstream import frequencies, tans
from vibzip.model.codecs.lapped.bitstream.contexts import CONTEXTS, FIRST_WIDE, raw_bits
from vibzip.model.codecs.lapped.bitstream.layout import ESCAPE_BITS
from vibzip.model.codecs.lapped.config import Config, Datapath
from vibzip.model.codecs.lapped.models import Mdct
from vibzip.model.jit.native import plain

MACHINES, ROUNDS, RATE = 32, 5, 12_000
_COUNTED = 64
HEADING = '''"""The entropy coder's tables: the states that each symbol has. The last is the escape.

`python -m bench.frequencies` fitted them to synthetic machines. A row is a context. The wide tables
serve the contexts with raw low bits, three to an octave, and the last of them the highest context.
"""
'''


def machine(seed: int) -> np.ndarray:
    """Noise or impacts through a few resonances, the harmonics of two shafts, and a floor."""
    random = np.random.default_rng(seed)
    time = np.arange(1 << 17 if seed % 3 else 1 << 15)
    drive = random.normal(size=len(time))
    if seed % 4 == 0:
        since_impact = time % random.uniform(90, 600)
        drive *= 1 + random.uniform(2, 12) * np.exp(-since_impact / random.uniform(4, 30))
    samples = random.normal(size=len(time)) * 10 ** random.uniform(-2.5, -0.3)
    for _ in range(random.integers(2, 9)):
        housing = signal.iirpeak(random.uniform(0.02, 0.9), random.uniform(2, 40))
        ringing = signal.lfilter(*housing, drive)
        samples += ringing / ringing.std() * 10 ** random.uniform(-1.2, 0)
    wander = random.normal(size=len(time)).cumsum().cumsum() * 10 ** random.uniform(-7.5, -5.5)
    for speed in random.uniform(0.002, 0.02, 2):
        for order in random.integers(1, 0.45 / speed, 12):
            phase = 2 * np.pi * speed * order * (time + wander) + random.uniform(0, 7)
            samples += 10 ** random.uniform(-2, 0) * np.sin(phase)
    swell = random.uniform(0, 0.25) * np.sin(2 * np.pi * time / random.uniform(300, 30_000))
    return samples * np.exp(swell * (seed % 2))


def tally(machines: Sequence[np.ndarray], datapath: Datapath) -> np.ndarray:
    """How often each symbol is coded, by context and quantiser."""
    counts, encode, loop = np.zeros(2 * CONTEXTS * _COUNTED, np.int64), tans.encode, frames.encode
    shifts = np.array([plain(raw_bits)(table // 2) for table in range(2 * CONTEXTS)])

    def counting(
        coder: tans.Tables, values: np.ndarray, tables: np.ndarray, data: np.ndarray
    ) -> int:
        own = tables[: len(values)].astype(np.int64)
        symbols = np.minimum(np.abs(values) + 1 >> 1 + shifts[own], _COUNTED - 1)
        counts[:] += np.bincount(own * _COUNTED + symbols, minlength=len(counts))
        return encode(coder, values, tables, data)

    def interpreted(states: np.ndarray, *rest: object) -> object:
        return plain(loop)(states.view(np.recarray), *rest)  # type: ignore[arg-type]

    with (
        mock.patch.object(tans, "encode", counting),
        mock.patch.object(frames, "encode", interpreted),
    ):
        for seed, samples in enumerate(machines):
            block = (64, 256)[seed // 8 % 2] if seed % 8 == 0 else (1024, 4096, 8192)[seed % 3]
            block = min(block, datapath.longest_frame)
            for prd in None, (8, 17, 17, 30)[seed // 4 % 4]:
                frame = max(block, config.USUAL_FRAME)
                chosen = Config(
                    model=Mdct(), rate=RATE, block=block, frame=frame, datapath=datapath, prd=prd
                )
                Setting(chosen, 16 * datapath.longest_frame).size(samples, [range(len(samples))])
    return counts.reshape(CONTEXTS, 2, _COUNTED)


def table(counts: np.ndarray, states: int) -> tuple[int, ...]:
    """The alphabet, and each symbol's states, with which these counts take the fewest bits."""
    candidates = []
    for escape in range(1, tans.SYMBOLS):
        sums = np.append(counts[:escape], counts[escape:].sum()) + 0.01
        shares = np.ones(len(sums), int)
        for _ in range(states - len(sums)):
            shares[(sums * np.log((shares + 1) / shares)).argmax()] += 1
        extra = counts[escape:] @ (ESCAPE_BITS + np.log2(np.arange(1, _COUNTED - escape + 1)) // 1)
        candidates.append((sums @ np.log2(states / shares) + extra, tuple(shares.tolist())))
    return min(candidates)[1]


def wide_tables(counts: np.ndarray, states: int) -> tuple[tuple[int, ...], ...]:
    thirds = counts[FIRST_WIDE:-1].sum(axis=1).reshape(-1, 3, _COUNTED).sum(axis=0)
    return tuple(table(row, states) for row in (*thirds, counts[-1].sum(axis=0)))


def main() -> None:
    machines = [machine(seed) for seed in range(MACHINES)]
    counts = tally(machines, config.ICE40)
    found = {
        "SCALAR": tuple(table(row, 64) for row in counts[:FIRST_WIDE, 0]),
        "SCALAR_WIDE": wide_tables(counts, 64),
    }
    # The trellis heeds the tables, so what it does changes once they have.
    for _ in range(ROUNDS):
        counts = tally(machines, config.HOST)
        for name, odd in ("EVEN", 0), ("ODD", 1):
            found[name] = tuple(table(row, 256) for row in counts[:FIRST_WIDE, odd])
        found["WIDE"] = wide_tables(counts, 256)
        vars(frequencies).update(found)
        tans.tables.cache_clear()
        quantiser.costs.cache_clear()
    print(HEADING)
    for name, rows in found.items():
        print(f"{name} = (", *(f"    {row}," for row in rows), ")", sep="\n")


if __name__ == "__main__":
    main()
