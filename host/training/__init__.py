"""From recordings to a model. `options` is the way in, and hands over to the codec.

`choice`, `fitting` and `rotations` train the tuned codecs. `aedcst`, with `descent`, and `cs` train
the papers', on `blocks`.
"""

from vibzip.host.training.options import train

__all__ = ["train"]
