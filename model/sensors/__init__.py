"""The accelerometers, and what a node that reads one holds and reports."""
