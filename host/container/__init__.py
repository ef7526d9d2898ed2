"""The .vibz file: how a node's stream is stored, and what is known of it without decoding.

- `container` is the wrapping, and `stored` a segment inside it.
- `writer` makes a file of a stream, and `capture` of the bytes saved from a wire.
- `tally` adds up what segments say of themselves, and `journal` what a sensor node reports.
  `boot` tells where one recording of such a node ends.
- `digest` stores those sums now and then, so that `chapters` and `index` open a long file quickly.
- `info` is the result, and `summary` puts it into words.
"""
