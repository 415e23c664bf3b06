"""Camera calibration formats."""
