"""The gateware compiled to native code, and the virtual board that runs it."""
