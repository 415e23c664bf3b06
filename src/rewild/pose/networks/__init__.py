"""Pose network architectures and their heatmap codecs."""
