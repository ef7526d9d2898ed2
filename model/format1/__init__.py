"""All that only format 1 needs in order to be decoded. Its results must never change."""
