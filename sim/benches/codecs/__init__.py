"""The benches of the codecs' own stages."""
