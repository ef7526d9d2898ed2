"""Formats with a structure of their own: WAV, MAT, NumPy, HDF5, Parquet, TDMS and UFF."""
