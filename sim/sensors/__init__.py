"""The simulated accelerometers."""
