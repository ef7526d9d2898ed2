"""The host: training, files, the link to a node, decoding and the command line."""
