"""Keypoint names, skeletons, flip pairs and colors."""
