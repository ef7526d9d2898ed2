"""The loops whose size and speed bench.budget reports compute what they should."""

import random
from fractions import Fraction

import pytest
from amaranth.sim import Simulator

from bench.budget import loops
from bench.budget.__main__ import costs, spreads


def simulate(loop, inputs, *outputs):
    """Apply one dict of `inputs` a cycle, and give the named outputs of each cycle."""
    seen = []

    async def bench(context):
        for values in inputs:
            for name, value in values.items():
                context.set(getattr(loop, name), value)
            seen.append([context.get(getattr(loop, name)) for name in outputs])
            await context.tick()

    simulator = Simulator(loop)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return seen


@pytest.mark.parametrize(("tables", "size", "ways"), [(19, 64, 2), (38, 256, 2), (38, 256, 4)])
def test_tans_packs_the_bits_of_the_textbook_encoder(tables, size, ways):
    rng, spread = random.Random(1), spreads(tables, size)
    loop, inputs, states, bits = loops.TansEncoder(spread, ways), [], [size] * ways, []
    for cycle in range(600):
        table, coded, count = rng.randrange(tables), rng.random() < 0.9, len(loop.raw)
        symbol, count = rng.choice(spread[table]), rng.randint(0, count)
        raw = rng.getrandbits(count)
        inputs.append(dict(coded=coded, table=table, symbol=symbol, raw=raw, raw_bits=count))
        bits += [raw >> place & 1 for place in range(count)]
        if coded:
            x = states[cycle % ways]
            slots = [slot for slot, owner in enumerate(spread[table]) if owner == symbol]
            while x >= 2 * len(slots):
                bits.append(x & 1)
                x >>= 1
            states[cycle % ways] = size + slots[x - len(slots)]
    seen = simulate(loop, inputs + [dict(coded=0, raw=0, raw_bits=0)] * 8, "word", "valid")
    packed = [word >> place & 1 for word, valid in seen if valid for place in range(16)]
    assert packed == bits[: len(bits) // 16 * 16]


@pytest.mark.parametrize("ways", [4, 8])
def test_decisions_are_those_of_viterbi_with_exact_squared_errors(ways):
    rng, cost, inputs, expected, paths = random.Random(2), costs(), [], [], {}
    for cycle in range(800):
        value, context = rng.getrandbits(rng.choice([6, 8, 10, 22])), rng.randrange(loops.CONTEXTS)
        first, floor = cycle % 400 < ways, value >> 6
        inputs.append(dict(value=value, context=context, first=first))
        row = cost[context][min(floor, 15)]
        branch = {
            point % 4: 32 * (Fraction(value, 64) - max(point, 0)) ** 2 + row[point % 4]
            for point in range(floor - 1, floor + 3)
        }
        path = [0, *[loops.BARRED] * 3] if first else paths[cycle % ways]
        pairs = [[path[state] + branch[point] for state, point in two] for two in loops.BRANCHES]
        paths[cycle % ways] = [min(pair) for pair in pairs]
        expected.append([sum((b < a) << state for state, (a, b) in enumerate(pairs))])
    loop = loops.AddCompareSelect(cost, ways)
    assert simulate(loop, inputs + [{}] * loop.LATENCY, "decisions")[loop.LATENCY :] == expected


def butterflies(data_bits, shift):
    """Random a, b and w, with the two results. The data's parts stay within 2^(data_bits - 2)."""
    rng = random.Random(3)

    def pair(bits):
        low, high = -(1 << bits) + 1, (1 << bits) - 1
        return [rng.choice([low, high, rng.randint(low, high)]) for _ in range(2)]

    for _ in range(200):
        a, b, w = pair(data_bits - 2), pair(data_bits - 2), pair(shift)
        t = (b[0] * w[0] - b[1] * w[1]) >> shift, (b[0] * w[1] + b[1] * w[0]) >> shift
        plus = [(a[part] + t[part] + 1) >> 1 for part in range(2)]
        yield a, b, w, plus, [(a[part] - t[part]) >> 1 for part in range(2)]


def test_serial_butterfly():
    cases, expected = list(butterflies(20, 15)), []
    inputs = [{"phase": cycle % 4} for cycle in range(4 * len(cases) + 7)]
    for number, (a, b, w, plus, minus) in enumerate(cases):
        for cycle, factor in enumerate([w[0], w[1], -w[1], w[0]]):
            inputs[4 * number + cycle]["factor"] = factor
        for cycle, word in zip([0, 2, 5, 7], b + a, strict=True):
            inputs[4 * number + cycle]["word"] = word
        expected += [[plus[0]], [minus[0]], [plus[1]], [minus[1]]]
    assert simulate(loops.SerialButterfly(), inputs, "result")[7:] == expected


def test_parallel_butterfly():
    loop, cases = loops.ParallelButterfly(), list(butterflies(24, 17))
    inputs = [{} for _ in range(len(cases) + loop.LATENCY)]
    for cycle, (a, b, w, _, _) in enumerate(cases):
        inputs[cycle] |= {"b": b, "w": w}
        inputs[cycle + loop.LATENCY - 1]["a"] = a
    seen = simulate(loop, inputs, "plus", "minus")[loop.LATENCY :]
    assert [(list(plus), list(minus)) for plus, minus in seen] == [case[3:] for case in cases]
