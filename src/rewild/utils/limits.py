"""Input size limits, checked before any processing. Each is well above typical captures."""

MAX_SHEET_ROWS = 50_000
MAX_VIDEO_FRAMES = 100_000  # per video
MAX_MARKERS = 1000  # per trial
MAX_IMAGE_SIDE_PX = 8192
MAX_SHEET_MB = 50
MAX_MARKER_FILE_MB = 2000
MAX_CALIBRATION_MB = 20
MAX_CORRECTIONS_MB = 100
MAX_ANNOTATIONS_MB = 8000
