"""Prints model/format1/odds.py, the odds for `encode` with no model, from synthetic machines."""

from dataclasses import replace

import numpy as np
from scipy import signal

from vibzip.host.training.fitting import Stretch, blended_odds, levels
from vibzip.model import synthetic
from vibzip.model.format1 import generic, layout, tables
from vibzip.model.tuned.tally import tally

MACHINES = 24
SAMPLES = 60_000


def machine(seed: int) -> Stretch:
    """The gearbox, noise and steady tones, through a housing with a few random resonances."""
    random = np.random.default_rng(seed)
    time = np.arange(SAMPLES)
    drive = random.normal(size=SAMPLES) + 10 ** random.uniform(-1, 1) * synthetic.gearbox(
        SAMPLES, seed
    )
    for _ in range(random.integers(40)):
        drive += 10 ** random.uniform(-1.5, 0) * np.sin(random.uniform(0, np.pi) * time)
    samples = 10 ** random.uniform(-2, 0) * drive
    for _ in range(4):
        housing = signal.iirpeak(random.uniform(0.02, 0.9), random.uniform(2, 30))
        samples += random.uniform(0, 1) * signal.lfilter(*housing, drive)
    return Stretch(samples, synthetic.RATE)


def fitted_odds(row: int, prds: list[float | None], price: float) -> np.ndarray:
    model, machines = generic.mdct(), [machine(seed) for seed in range(MACHINES)]
    odds = model.tables[row] % tables.ONE
    for _ in range(4):
        counts = np.zeros((layout.TABLE_SIZE, 2), np.int64)
        prior, habits = model.priors[row].astype(np.int32), int(model.habits[row])
        for prd in prds:
            for steps in levels(model, machines, prd):
                tally(steps, prior, habits, model.states, counts)
        odds = blended_odds(counts, odds / tables.ONE, trust=20)
        model = replace(model, tables=np.stack([tables.table(odds, price)] * 2))
    return odds.reshape(layout.CONTEXTS, -1)


def main() -> None:
    print('"""The generic odds of climbing each rung, in 2,048ths: a row for each context.\n')
    print('`python -m bench.generic_odds` fits them, to synthetic machines.\n"""')
    # A cap on the bit rate takes the default quality's table to coarse steps too.
    for name, odds in (
        ("FOR_DIAGNOSIS", fitted_odds(0, [None] * 4 + [25], tables.PRICE_FOR_DIAGNOSIS)),
        ("FOR_PRD", fitted_odds(1, [1, 4, 12, 17, 25], tables.PRICE_FOR_PRD)),
    ):
        print(f"\n{name} = (", *(f"    {tuple(row.tolist())}," for row in odds), ")", sep="\n")


if __name__ == "__main__":
    main()
