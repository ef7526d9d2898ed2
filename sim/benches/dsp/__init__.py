"""The benches of the transforms and the matrix products."""
