"""The encoder's speed on each board: cycles from simulation, the clock from place and route."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import vibzip
from bench.recordings import THE_TEN, print_table
from vibzip.constraints.boards import BOARDS
from vibzip.hdl.core import Core
from vibzip.hdl.encoder import Size
from vibzip.model import node, packets
from vibzip.model.aedcst import WORD_BITS, Model
from vibzip.model.scaling import to_counts
from vibzip.sim.compiled import Simulation, compile_design

CHANNELS = 3
SEGMENT = 12_000


def cycles_per_sample(library: Path, model: Model, counts: np.ndarray) -> float:
    """From the first sample in to the last byte out, and only if every byte is right."""
    segments = counts[: len(counts) // (SEGMENT * CHANNELS) * SEGMENT * CHANNELS]
    segments = segments.reshape(CHANNELS, -1, SEGMENT).transpose(1, 2, 0)
    feed = [node.Samples(segment, [b""] * CHANNELS) for segment in segments]
    bodies = node.run(model, feed, packets.payload_size(packets.DEFAULT_SIZE))
    expected = b"".join(map(packets.seal, bodies))
    items = segments.astype(np.uint16).astype(np.uint32)
    items[:, -1, -1] |= 1 << WORD_BITS
    result = Simulation(library).exchange(items.ravel(), len(expected) + 1)
    if result.output != expected:
        raise SystemExit("the gateware's bytes are not the golden model's")
    return result.cycles / items.size


def rows(folder: Path) -> Iterator[list[str]]:
    source = next(source for source in THE_TEN if source.name == "CWRU 105")
    training, test = source.split()
    model = vibzip.train(training, rate=source.rate)
    real = to_counts(test, model.rms)[0]
    noise = np.random.default_rng(0).integers(-32768, 32768, len(real)).astype(np.int16)
    for name, board in BOARDS.items():
        library = folder / f"{name}.so"
        compile_design(Core(model, Size(CHANNELS, board.lanes, board.engines)), library)
        cycles = [cycles_per_sample(library, model, counts) for counts in (real, noise)]
        built = vibzip.build(name, folder / name, model=model, channels=CHANNELS)
        used = {
            key: f"{use['used']} of {use['available']}" for key, use in built.utilisation.items()
        }
        yield [
            name,
            f"{board.lanes}, {board.engines}",
            f"{built.clock_mhz:g} ({built.fmax_mhz:.0f})",
            *(f"{built.clock_mhz / each:.2f}" for each in cycles),
            *(used[key] for key in ("cells", "dsp", "block_ram")),
        ]


def main() -> None:
    header = ["Board", "Lanes, engines", "Clock (limit), MHz", "MS/s, CWRU 105"]
    header += ["MS/s, full-scale noise", "Cells", "DSPs", "Block RAMs"]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, rows(Path(folder)))


if __name__ == "__main__":
    main()
