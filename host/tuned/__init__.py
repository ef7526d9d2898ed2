"""The host's side of the tuned codecs: where segments end, and the inverse transforms."""
