"""How the integer model is compiled to machine code."""
