"""The bytes between a node and its host: packets, segments, records and commands."""
