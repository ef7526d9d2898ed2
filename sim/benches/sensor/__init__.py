"""The benches of a sensor node's stages."""
