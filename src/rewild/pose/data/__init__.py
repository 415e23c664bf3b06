"""Crops, augmentation and batch sampling for pose models."""
