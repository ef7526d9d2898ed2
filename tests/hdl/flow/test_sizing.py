import subprocess
import sys
from collections import Counter
from types import SimpleNamespace

import pytest
from amaranth import Fragment, Shape
from amaranth.hdl._mem import MemoryInstance

from vibzip import InputError
from vibzip.constraints.boards import BOARDS
from vibzip.hdl.sizing import Width, simulated, widest
from vibzip.hdl.sizing.memories import core_memories, node_memories
from vibzip.hdl.top.core import Core
from vibzip.hdl.top.node import Node
from vibzip.model.codecs.blank import blank_model
from vibzip.model.stream.geometry import Geometry, Transform
from vibzip.sim.stimuli import AEDCST
from vibzip.sim.tuned_stimuli import FOLDED, mdct, usual_setup

UP5K, ECP5 = BOARDS["icebreaker"], BOARDS["ulx3s-25f"]
FEW_WORDS = 16


def test_the_limit_in_a_refusal_is_the_largest_size_accepted():
    with pytest.raises(InputError, match="holds 28 measurements"):
        widest(Geometry(Transform.MATRIX, 256, 29), UP5K, channels=3)
    assert widest(Geometry(Transform.MATRIX, 256, 28), UP5K, channels=3).lanes == 1


@pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)
def test_every_sign_matrix_fits_with_one_multiplier(board):
    for block in (32, 33, 100, 255, 256):
        for size in range(1, block + 1):
            geometry = Geometry(Transform.SIGNS, block, size)
            assert widest(geometry, board, board.channels).multipliers(geometry) == 1
            assert simulated(geometry).lanes >= 1


@pytest.mark.parametrize(
    ("geometry", "board", "channels", "cure"),
    [
        (mdct(2048), UP5K, 1, "at most --block 1024$"),
        (mdct(1024), UP5K, 6, "at most 5 --channels$"),
        (FOLDED, UP5K, 4, "at most 3 --channels$"),
        (mdct(2048), ECP5, 4, "at most 3 --channels or --block 1024$"),
        (mdct(2048), UP5K, 6, "at most 5 --channels and --block 1024$"),
    ],
    ids=["block", "mdct's channels", "aedcst's channels", "either", "both"],
)
def test_a_refusal_names_what_fits(geometry, board, channels, cure):
    with pytest.raises(InputError, match=cure):
        widest(geometry, board, channels)


def test_sizing_needs_no_amaranth():
    program = "import sys, vibzip.hdl.sizing; sys.exit('amaranth' in sys.modules)"
    assert subprocess.run([sys.executable, "-P", "-c", program]).returncode == 0


def memories_in(fragment):
    if isinstance(fragment, MemoryInstance):
        yield fragment._data.depth, Shape.cast(fragment._data.shape).width
    for inner, _, _ in fragment.subfragments:
        yield from memories_in(inner)


@pytest.mark.parametrize(
    ("geometry", "board", "encoders"),
    [
        (AEDCST, UP5K, 1),
        (Geometry(Transform.MATRIX, 100, 30), ECP5, 1),
        (Geometry(Transform.SIGNS, 256, 200), ECP5, 2),
        (mdct(1024), UP5K, 1),
        (FOLDED, ECP5, 2),
    ],
    ids=lambda value: getattr(value, "part", str(value)),
)
def test_the_memories_that_are_counted_are_those_that_are_built(geometry, board, encoders):
    model = usual_setup(geometry) if geometry.is_tuned else blank_model(geometry)
    size = widest(geometry, board, channels=3)
    if encoders == 1:
        design, counted = Node(model, size), node_memories(geometry, size, board)
    else:
        width = Width(size, encoders)
        design, counted = Core(model, *width), core_memories(geometry, width, board)
    built = memories_in(Fragment.get(design, SimpleNamespace(device=board.part.split("-")[0])))
    assert Counter(each for each in built if each[0] > FEW_WORDS) == Counter(
        tuple(each) for each in counted if each.depth > FEW_WORDS
    )
