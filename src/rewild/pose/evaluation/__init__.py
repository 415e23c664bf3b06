"""Pose metrics, confidence intervals and the report."""
