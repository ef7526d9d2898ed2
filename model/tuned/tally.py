"""Counts what the range coder would be asked, so that training can try contexts without coding."""

import numpy as np

from vibzip.model.format1 import contexts, layout
from vibzip.model.jit.native import entry


@entry
def tally(
    steps: np.ndarray, prior: np.ndarray, settled: int, states: int, counts: np.ndarray
) -> int:
    """Add a segment's frames to the (stopped, climbed) of each entry. Gives the plain bits."""
    history, plain = prior.copy(), 0
    for frame in range(len(steps)):
        chill = max(contexts.COLD - frame, 0) if settled >= contexts.NO_PRIOR else 0
        habits = contexts.habits(settled, chill)
        neighbours, state = layout.FIRST_NEIGHBOURS, 0
        for index in range(steps.shape[1]):
            own, odd, magnitude = index & len(history) - 1, state & 1, abs(steps[frame, index])
            context = contexts.context(history[own], neighbours, habits & 3)
            level = magnitude + odd >> 1
            climbed, bits, _ = contexts.climb(level, contexts.plain_bits(context))
            for rung in range(climbed + 1):
                counts[contexts.table_place(context, odd, rung), int(rung < climbed)] += 1
            plain += bits + (level > 0)
            history[own] = contexts.follow(history[own], magnitude, habits >> 2)
            neighbours = contexts.follow(neighbours, magnitude)
            state = layout.successor(states, state, level & 1)
    return plain
