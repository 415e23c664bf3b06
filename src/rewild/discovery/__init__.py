"""Pairs videos, marker files and calibrations for `rewild init`."""
