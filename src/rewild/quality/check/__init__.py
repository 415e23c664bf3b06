"""Validates every row of the sheet without loading a large model."""
