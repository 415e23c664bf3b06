"""Renders sequences before and after processing."""
