"""The host: training, files, talking to a node, decoding and the command line.

A recording is read by `formats`, sent through a node by `encoding`, stored by `vibz`, restored by
`decoding` and judged by `report`. `live` takes a sensor node's stream in place of the first two.
`training` makes models, `gateware` makes hardware of them, and `cli` calls all of these.

The tuned codecs' own mathematics is in `tuned`; the papers' is in `hybrid`, `reconstruction` and
`sparse`.
"""
