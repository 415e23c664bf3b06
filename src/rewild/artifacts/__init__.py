"""Typed records that stages exchange, and their paths in the results directory."""
