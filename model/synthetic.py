"""A synthetic gearbox, for the demo and the tests."""

import numpy as np

RATE = 12_800.0
SHAFT_HZ = 29.6
TEETH = 23
DEFECT_HZ = 3.57 * SHAFT_HZ
"""How often a ball meets a defect on the outer race."""
RESONANCE_HZ = 3_400.0


def gearbox(samples: int, seed: int = 0) -> np.ndarray:
    """Acceleration in g at RATE: mesh tones, their sidebands, bearing impacts and noise."""
    random = np.random.default_rng(seed)
    time = np.arange(samples) / RATE
    wander = 0.3 * np.sin(2 * np.pi * 0.4 * time + random.uniform(0, 2 * np.pi)) / TEETH
    shaft = 2 * np.pi * SHAFT_HZ * time + wander

    # An eccentric gear modulates the mesh once a turn, in amplitude and in phase.
    mesh = TEETH * shaft + 0.35 * np.sin(shaft)
    tones = sum(
        amplitude * np.sin(harmonic * mesh + random.uniform(0, 2 * np.pi))
        for harmonic, amplitude in enumerate((0.5, 0.28, 0.12), start=1)
    )
    gears = (1 + 0.3 * np.cos(shaft)) * tones + 0.08 * np.sin(shaft)

    # Balls slip a little, so the impacts are only nearly periodic. Each rings the housing.
    count = int(samples / RATE * DEFECT_HZ) + 2
    places = (np.cumsum(random.normal(1, 0.01, count)) - 0.5) * RATE / DEFECT_HZ
    moments = places[places < samples].astype(int)
    impacts = np.zeros(samples)
    impacts[moments] = random.normal(1.1, 0.15, len(moments))
    ring_time = np.arange(128) / RATE
    ring = np.exp(-900 * ring_time) * np.sin(2 * np.pi * RESONANCE_HZ * ring_time)
    bearing = np.convolve(impacts, ring)[:samples]

    return gears + bearing + random.normal(0, 0.04, samples)
