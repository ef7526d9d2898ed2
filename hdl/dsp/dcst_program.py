"""Orders the DCST's butterflies so that a pipeline can run them back to back."""

from functools import cache

from vibzip.model.dsp.dcst import Butterfly, network


@cache
def schedule(size: int, spacing: int) -> tuple[Butterfly, ...]:
    """The network's butterflies, each at least `spacing` places after those that feed it.

    The outputs can be read straight after, in order and two to a place, under the same rule.
    """
    butterflies, outputs = network(size)
    feeders: list[list[int]] = []
    latest: dict[int, int] = {}
    for number, (a, b, _) in enumerate(butterflies):
        feeders.append([latest[address] for address in (a, b) if address in latest])
        latest[a] = latest[b] = number

    # Longest remaining chain first, so that the end is not left with one chain and nothing between.
    height = [0] * len(butterflies)
    for number in reversed(range(len(butterflies))):
        for feeder in feeders[number]:
            height[feeder] = max(height[feeder], height[number] + 1)
    waiting = sorted(range(len(butterflies)), key=lambda number: -height[number])

    places: dict[int, int] = {}

    def finished(number: int, place: int) -> bool:
        return places.get(number, place) + spacing <= place

    while waiting:
        place = len(places)
        ready = (n for n in waiting if all(finished(feeder, place) for feeder in feeders[n]))
        if (chosen := next(ready, None)) is None:
            break
        waiting.remove(chosen)
        places[chosen] = place
    if waiting or not all(
        finished(latest[wire.address], len(places) + index // 2)
        for index, wire in enumerate(outputs)
    ):
        raise ValueError(f"a DCST of {size} points is too small to keep the pipeline full")
    return tuple(butterflies[number] for number in places)
