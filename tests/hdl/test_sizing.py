import pytest

from vibzip import InputError
from vibzip.constraints.boards import BOARDS
from vibzip.hdl.sizing import block_rams, simulated, widest
from vibzip.model.base import Geometry, Transform

UP5K = BOARDS["icebreaker"]


def test_the_limit_in_a_refusal_is_the_real_one():
    with pytest.raises(InputError, match="holds 28 measurements"):
        widest(Geometry(Transform.MATRIX, 256, 29), UP5K, channels=3)
    largest = Geometry(Transform.MATRIX, 256, 28)
    assert block_rams(largest, widest(largest, UP5K, channels=3), UP5K) <= 30


@pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)
def test_every_sign_matrix_fits_with_one_multiplier(board):
    for block in (32, 33, 100, 255, 256):
        for size in range(1, block + 1):
            geometry = Geometry(Transform.SIGNS, block, size)
            assert widest(geometry, board, channels=16).multipliers(geometry) == 1
            assert simulated(geometry).lanes >= 1
