"""A model as hardware: a bitstream, a board that holds it, or Verilog for another design."""
