"""Boards: their clocks, pins and the size of encoder that fits."""
