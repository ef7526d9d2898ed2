"""The bit stream of `mdct` and `aedcst`: all that an encoder and a decoder must agree on."""
