"""Trains the two networks that ship with rewild."""
