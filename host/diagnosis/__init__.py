"""Whether a decoded signal leads an analyst to the same diagnosis as its original.

`spectra` computes what an analyst looks at, and `checks` compares that before and after. `encode`,
`report` and the benchmarks all use these two.
"""
