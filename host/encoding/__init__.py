"""From a recording, through a node, to a .vibz file. `pipeline` is the way in."""

from vibzip.host.encoding.pipeline import Encoded, encode

__all__ = ["Encoded", "encode"]
