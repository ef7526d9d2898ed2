"""The second paper's experiments. docs/cs-experiments.md gives their method and results."""
