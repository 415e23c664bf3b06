"""Creates ONNX Runtime sessions, with telemetry disabled."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

import cv2

_AVX512_VNNI = 23  # OpenCV's CPU feature ID


def import_onnxruntime(*submodules: str) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # only read on import
    return import_module(".".join(["onnxruntime", *submodules]))


def create_onnx_session(model: Path) -> Any:
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cv2.getNumThreads()  # the job's thread count
    # Spinning threads would compete with the image processing between two inferences.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if not cv2.checkHardwareSupport(_AVX512_VNNI):  # sums of 8-bit products would overflow
        options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
