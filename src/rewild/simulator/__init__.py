"""Renders synthetic captures of a dog in a lab, with ground truth."""
