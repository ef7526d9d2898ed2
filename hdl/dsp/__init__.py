"""The transforms, the matrix products and the buffer that feeds them."""
