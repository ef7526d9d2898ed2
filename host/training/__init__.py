"""From recordings to a model. `options` is the way in, and hands over to the codec.

`priors` and `rotations` train `mdct` and `aedcst`. `aedcst`, with `descent`, and `cs` train the
papers' codecs, on `blocks`.
"""

from vibzip.host.training.options import train

__all__ = ["train"]
