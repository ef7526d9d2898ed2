"""The golden model and the firmware of the gateware's `mdct` and `aedcst`, in format 1."""
