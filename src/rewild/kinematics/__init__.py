"""Triangulation of predicted keypoints, and inverse kinematics with OpenSim."""
