"""The first paper's experiments: its autoencoder, its baselines and our codecs."""
