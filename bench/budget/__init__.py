"""The size and speed of the inner loops planned for format 2's encoder, after place and route."""
