"""The lapped-transform codecs, `mdct` and `aedcst`, which differ in their transform alone.

    samples → analysis → transform → steps → contexts → quantiser → entropy coder → frames

`encoder` joins those stages, and `parser` reads their bytes back. `bitstream` is the format, which
both sides share. The rest is the encoder's own choice.
"""
