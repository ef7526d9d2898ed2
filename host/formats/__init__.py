"""Recordings in the file formats that analysts use."""
