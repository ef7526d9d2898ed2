"""The second paper's experiments. docs/compressive-sensing.md gives the method and the results."""
