"""The encoders of the two papers and of `raw`."""
