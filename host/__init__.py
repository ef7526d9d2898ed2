"""The host: training, files, talking to a node, decoding and the command line.

A recording is read by `formats`, compressed by `encoding`, stored by `container`, restored by
`decoding` and judged by `report`. `live` takes a sensor node's stream in place of the first two.
`training` makes models, `toolchain` makes hardware of them, and `cli` calls all of these.

`codecs` has each codec's decoder, and `diagnosis` the checks that `encoding` and `report` share.
"""
