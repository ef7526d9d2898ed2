"""The gateware, one stream component a file, and the flow that builds it."""
