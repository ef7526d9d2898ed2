"""What the bits are: number formats, the golden model, and the stream and file formats."""
