"""Units of length."""

MM_PER_UNIT = {"mm": 1, "cm": 10, "m": 1000}
