"""Locates the directory that holds downloaded and converted model weights."""

import os
from pathlib import Path

WEIGHTS_DIRECTORY_ENV_VAR = "REWILD_WEIGHTS"  # passes `weights.folder` to a job
MODEL_PATHS_ENV_VAR = "REWILD_MODELS"  # passes each model setting's current value, as JSON


def get_weights_directory(configured: str | Path | None = None) -> Path:
    default = os.environ.get("HF_HOME", "~/.cache/huggingface")
    return Path(configured or os.environ.get(WEIGHTS_DIRECTORY_ENV_VAR, default)).expanduser()
