"""The host's side of each codec: how its segments are stored and decoded."""
