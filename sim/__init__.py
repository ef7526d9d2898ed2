"""The gateware in simulation: compiled for speed, and under cocotb for checking."""
