"""Whole designs: a node, a core, the exported encoder, and a board's clock and pins."""
