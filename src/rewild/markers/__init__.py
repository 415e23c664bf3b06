"""Marker detection, footprints and patch inpainting, which several stages share."""
