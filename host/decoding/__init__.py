"""From a .vibz file or a capture back to samples. `reader` is the way in."""
