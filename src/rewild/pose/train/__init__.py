"""Initialization and training of pose models."""
