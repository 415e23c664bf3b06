"""Measures each sequence's quality, and whether inpainting reveals the labels."""
