"""Compressive sensing on the host, in floating point: dictionaries, matrices and recovery.

Blocks are rows. X is (blocks, N), a matrix Φ is (M, N), Y = X Φᵀ is (blocks, M), and a dictionary
is (N, atoms).
"""
