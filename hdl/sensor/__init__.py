"""A node that takes its samples from an accelerometer."""
