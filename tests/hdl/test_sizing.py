import pytest

from vibzip import InputError
from vibzip.constraints.boards import BOARDS
from vibzip.hdl.sizing import simulated, widest
from vibzip.model.base import Geometry, Transform

UP5K = BOARDS["icebreaker"]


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
