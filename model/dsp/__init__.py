"""Integer transforms and arithmetic that the codecs share."""
