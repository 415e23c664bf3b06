"""OpenCap's pickle of one camera. Nothing that the file names is imported or called."""

import io
import pickle
import pickletools
from pathlib import Path
from typing import Any

import numpy as np

from rewild.captures.calibration.fields import (
    CALIBRATION_HINT,
    DISTORTION_COUNTS,
    CalibrationEntry,
    CameraFields,
)
from rewild.errors import InputError
from rewild.io.files import read_bytes
from rewild.utils.limits import MAX_CALIBRATION_MB

_NUMERIC_DTYPES = {"f4", "f8", "i2", "i4", "i8", "u2", "u4", "u8"}


class _RecordedCall:
    """Replaces NumPy's classes and functions, and only records its arguments and state."""

    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _RestrictedUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] != "numpy":
            raise pickle.UnpicklingError(f"it would run {module}.{name}")
        return type(name, (_RecordedCall,), {})  # a new class, since a pickle can mutate it


def read_opencap_cameras(path: Path) -> list[CalibrationEntry]:
    content = read_bytes(path, MAX_CALIBRATION_MB)
    try:
        # The unpickler would allocate whatever length or memo index a damaged file states.
        for opcode, index, _ in pickletools.genops(content):
            if "PUT" in opcode.name and int(index or 0) > len(content):
                raise pickle.UnpicklingError("it is damaged")
        stored = _RestrictedUnpickler(io.BytesIO(content)).load()
        entries = {
            key: _decode_array(call)
            for key, call in stored.items()
            if isinstance(call, _RecordedCall)
        }
    except Exception as error:  # pickle documents no complete list of exceptions
        raise InputError(
            f"{path} is not an OpenCap calibration: {error}. {CALIBRATION_HINT}"
        ) from error
    fields = CameraFields(path, "the camera", entries)
    camera = fields.build_camera(
        name="camera",
        size=fields.parse_array("imageSize", 2)[::-1],
        matrix=fields.parse_array("intrinsicMat", 9),
        distortions=fields.parse_array("distortion", *DISTORTION_COUNTS),
        rotation=fields.parse_array("rotation", 9),
        translation_mm=fields.parse_array("translation", 3),
    )
    # The file has no name for its camera, but OpenCap keeps it in Cam0, Cam1 and so on.
    return [CalibrationEntry(camera, mm_per_unit=1, alias=path.absolute().parent.name)]


def _decode_array(call: _RecordedCall) -> Any:
    if type(call).__name__ == "_frombuffer":  # protocol 5
        data, dtype, shape, order = call.arguments[:4]
    elif type(call).__name__ == "_reconstruct":
        _, shape, dtype, is_fortran, data = call.state
        order = "F" if is_fortran else "C"
    else:
        return None
    if dtype.arguments[0] not in _NUMERIC_DTYPES or dtype.state[1] not in ("<", ">"):
        return None
    return np.frombuffer(data, dtype.state[1] + dtype.arguments[0]).reshape(shape, order=order)
