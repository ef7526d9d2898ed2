"""Vibration compression in a small open FPGA."""
