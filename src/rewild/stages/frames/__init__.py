"""Writes the frames of the `lab` and `clean` datasets."""
