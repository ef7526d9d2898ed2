"""From a codec's bytes to the UART, and from the UART to the host's commands."""
