"""Pose estimation: data loading, networks, training, evaluation and inference."""
