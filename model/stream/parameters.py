"""The tables in which the gateware holds a model, as a LOAD addresses them."""

import enum

import numpy as np


class Table(enum.IntEnum):
    WEIGHTS = 0
    """Column by column. Rows mean nothing here: the words must come whole and in order."""
    BIASES_LOW = 1
    BIASES_HIGH = 2
    THRESHOLDS = 3
    SCALES = 4
    SHIFT = 5
    SEED = 6
    SETTINGS = 7
    ODDS = 8
    DESCRIPTION = 9
    """A byte a word. This table and the next two are a `Station`'s."""
    BUDGETS = 10
    SEGMENT_LENGTH = 11
    PRIOR = 16
    """Its first ROWS words. Each further page is the table after."""


ROWS = 256
PRIOR_PAGES = 8

Parameters = dict[int, np.ndarray]
"""Each table's words, in the order in which they are loaded. Only their low 16 bits count."""


def sum_tables(biases: np.ndarray, shift: int) -> Parameters:
    return {
        Table.BIASES_LOW: biases,
        Table.BIASES_HIGH: biases >> 16,
        Table.SHIFT: np.array([shift]),
    }
