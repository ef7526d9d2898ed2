"""Streams, memories, multipliers and small logic, which every stage is made with."""
