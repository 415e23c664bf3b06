"""Cameras, bounding boxes, trajectories and the floor plane."""
