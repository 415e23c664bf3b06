"""Readers for the user's inputs: the sample sheet, corrections, motion capture and calibrations."""
