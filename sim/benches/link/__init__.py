"""The benches of the stages between a codec and the UART."""
