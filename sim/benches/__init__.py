"""cocotb benches. Each compares gateware with the golden model, byte for byte."""
