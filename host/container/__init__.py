"""The .vibz file: how a stream is stored, and what is known of it without decoding.

- `container` has the signature and the checksummed entries, and `stored` a segment's entry.
- `writer` makes a file of a stream, and `capture` of the bytes saved from a wire.
- `tally` adds up what segments say of themselves, and `journal` what a sensor node reports.
  `boot` tells where one recording of such a node ends.
- `digest` stores those sums now and then, so that `chapters` and `index` open a long file quickly.
- `info` is the result, and `summary` puts it into words.

Files are written in format 2, which can also hold a stream of format 1. Both are read.
"""
