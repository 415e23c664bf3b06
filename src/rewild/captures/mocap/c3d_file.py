"""Reads and writes the points of a C3D file.

The `c3d` package decodes byte orders, parameters and DEC floats. Its frame reader treats a large
residual as a gap, and rejects or misreads files whose header and parameters disagree, so this
module determines the data layout itself.
"""

import io
import math
import struct
from itertools import count, product
from pathlib import Path
from typing import NamedTuple
from warnings import catch_warnings, warn

import c3d
import numpy as np
from c3d.c3d import DEC_to_IEEE_BYTES

from rewild.captures.mocap.points import PointTrajectories, convert_to_mm, warn_truncated_file
from rewild.errors import InputError, InputWarning
from rewild.io.atomic import write_atomically
from rewild.io.files import read_bytes
from rewild.utils.arrays import FloatArray
from rewild.utils.limits import MAX_MARKER_FILE_MB

_BLOCK_SIZE = 512
_MAGIC = 80
_PROCESSORS = (c3d.PROCESSOR_INTEL, c3d.PROCESSOR_DEC, c3d.PROCESSOR_MIPS)
_MODELED_GROUPS = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "MODELED_MARKERS")
_HINT = "Export the trial again as C3D."


class _Layout(NamedTuple):
    start: int  # in bytes
    scale: float  # negative for floats
    point_count: int
    analog_count: int  # words after each frame's points
    frame_count: int

    @property
    def frame_bytes(self) -> int:
        return (4 * self.point_count + self.analog_count) * (4 if self.scale < 0 else 2)

    def decode_samples(self, content: bytes, data_types: c3d.DataTypes) -> FloatArray:
        """Return (frames, points, 4): x, y, z and residual, for the complete frames only."""
        frame_count = min(self.frame_count, max(len(content) - self.start, 0) // self.frame_bytes)
        data = memoryview(content)[self.start :][: frame_count * self.frame_bytes]
        words = (
            _decode_floats(data, data_types)
            if self.scale < 0
            else np.frombuffer(data, data_types.int16)
        )
        rows = words.reshape(frame_count, 4 * self.point_count + self.analog_count)
        return rows[:, : 4 * self.point_count].reshape(frame_count, self.point_count, 4)


class _Parameters:
    def __init__(self, section: bytes, data_types: c3d.DataTypes) -> None:
        groups: dict[int, str] = {}
        members: dict[tuple[int, str], c3d.Param] = {}
        stream = io.BytesIO(section)
        try:
            while length := abs(struct.unpack("b", stream.read(1))[0]):
                (group,) = struct.unpack("b", stream.read(1))
                name = stream.read(length).decode("latin-1").upper()
                offset_position = stream.tell()
                (next_offset,) = struct.unpack(">H" if data_types.is_mips else "<H", stream.read(2))
                if group < 0:
                    groups[-group] = name
                else:
                    members[group, name] = c3d.Param(name, data_types, handle=stream)
                if next_offset == 0:
                    break
                stream.seek(offset_position + next_offset)
        except (struct.error, OverflowError):
            pass  # Some exporters end the section with a corrupt record; earlier ones are valid.
        self._parameters = {
            f"{groups.get(group_id)}:{name}": value for (group_id, name), value in members.items()
        }
        # Detect labels and units that a corrupt record has made unreachable.
        # If the POINT group's own record is corrupt, its parameters can have any group ID.
        point_group_ids = {group for group, _ in members if groups.get(group) == "POINT"}
        self.unparsed_names = [
            name
            for name in ("LABELS", "LABELS2", "UNITS", *_MODELED_GROUPS)
            if f"POINT:{name}" not in self._parameters
            and any(
                struct.pack("bb", sign * len(name), number) + name.encode() in section
                for sign, number in product((1, -1), point_group_ids or range(1, 128))
            )
        ]

    def get_strings(self, key: str) -> list[str]:
        """Return a list of strings, with its continuations beyond 255 entries (LABELS2 etc.)."""
        strings = []
        for part in count(1):
            parameter = self._parameters.get(key if part == 1 else f"{key}{part}")
            if parameter is None or parameter.bytes_per_element != -1:
                break
            width = max([*parameter.dimensions, 1][0], 1)
            offsets = range(0, len(parameter.bytes), width)
            strings += [parameter.bytes[offset : offset + width] for offset in offsets]
        return [text.decode("utf-8", "replace").strip(" \0") for text in strings]

    def get_number(self, key: str) -> float:
        parameter = self._parameters.get(key)
        if parameter is None or len(parameter.bytes) < max(parameter.bytes_per_element, 2):
            return 0
        number = float(
            parameter.float_value if parameter.bytes_per_element == 4 else parameter.uint16_value
        )
        return number if math.isfinite(number) else 0

    def get_frame_number(self, key: str) -> int:
        """Return a frame number that is stored as a low and a high word."""
        parameter = self._parameters.get(key)
        if parameter is None or parameter.dimensions != [2] or len(parameter.bytes) != 4:
            return 0
        return int(parameter.uint16_array @ np.array([1, 1 << 16]))


def read_c3d(path: Path) -> PointTrajectories:
    content = read_bytes(path, MAX_MARKER_FILE_MB)
    start = (content[0] - 1) * _BLOCK_SIZE if content else 0
    section = content[start : start + 255 * _BLOCK_SIZE]
    if len(section) < _BLOCK_SIZE or content[1] != _MAGIC or section[3] not in _PROCESSORS:
        raise InputError(f"{path} is not a C3D file. {_HINT}")
    data_types = c3d.DataTypes(section[3])
    header = np.frombuffer(content, data_types.uint16, 9).tolist()
    _, point_count, analog_count, first_frame, last_frame, *_, data_block = header
    scale, _, rate = _decode_floats(content[12:24], data_types).tolist()
    parameters = _Parameters(section[4 : max(data_block - content[0], 1) * _BLOCK_SIZE], data_types)
    if point_count == 0:
        raise InputError(f"{path} contains no points. Export the trial with its markers.")
    frame_count = _get_frame_count(first_frame, last_frame, parameters)
    if not (
        0.1 < rate < 1e5 and 0 < abs(scale) < math.inf and data_block > content[0] and frame_count
    ):
        raise InputError(f"{path} has a damaged header. {_HINT}")
    if parameters.unparsed_names:
        raise InputError(
            f"{path} has damaged parameters before {parameters.unparsed_names[0]}. {_HINT}"
        )

    header_layout = _Layout(
        (data_block - 1) * _BLOCK_SIZE, scale, point_count, analog_count, frame_count
    )
    layout = _resolve_layout(
        path,
        content,
        data_types,
        header_layout,
        _get_parameter_layout(header_layout, rate, parameters),
    )
    samples = layout.decode_samples(content, data_types)
    if len(samples) == 0:
        raise InputError(f"{path} ends before its first frame. {_HINT}")
    if len(samples) < layout.frame_count:
        warn_truncated_file(path, len(samples), layout.frame_count)
    _warn_if_inconsistent(path, "rate", rate, parameters.get_number("POINT:RATE"))
    if layout.scale > 0:
        _warn_if_inconsistent(path, "scale", layout.scale, parameters.get_number("POINT:SCALE"))

    with np.errstate(invalid="ignore"):
        positions = samples[..., :3] * np.float64(1 if layout.scale < 0 else layout.scale)
        np.copyto(positions, np.nan, where=samples[..., 3:] < 0)
    labels = parameters.get_strings("POINT:LABELS")[: layout.point_count]
    return PointTrajectories(
        labels=labels + [""] * (layout.point_count - len(labels)),
        rate=rate,
        positions_mm=convert_to_mm(
            positions, "".join(parameters.get_strings("POINT:UNITS")[:1]) or "mm", path
        ),
        modeled_labels={
            label for group in _MODELED_GROUPS for label in parameters.get_strings(f"POINT:{group}")
        },
    )


def write_c3d(path: Path, labels: list[str], rate: float, positions_mm: FloatArray) -> None:
    writer = c3d.Writer(point_rate=rate, point_scale=-1.0, point_units="mm")
    writer.set_point_labels(labels)
    samples = np.zeros((*positions_mm.shape[:2], 5), np.float32)
    samples[..., :3] = np.nan_to_num(positions_mm)
    samples[np.isnan(positions_mm[..., 0]), 3] = -1
    for sample in samples:
        writer.add_frames([(sample, np.empty((0, 0)))])
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("wb") as file,
        catch_warnings(action="ignore"),
    ):
        writer.write(file)  # warns that there are no analog channels


def _decode_floats(data: bytes | memoryview, data_types: c3d.DataTypes) -> FloatArray:
    return DEC_to_IEEE_BYTES(data) if data_types.is_dec else np.frombuffer(data, data_types.float32)


def _get_frame_count(first_frame: int, last_frame: int, parameters: _Parameters) -> int:
    """The header's frame numbers stop at 65,535; longer trials store the count in parameters."""
    counts = [last_frame - first_frame + 1, 0]
    if last_frame == 0xFFFF or last_frame < first_frame:
        start, end = (
            parameters.get_frame_number(f"TRIAL:ACTUAL_{side}_FIELD") for side in ("START", "END")
        )
        counts += [end and end - start + 1]
        counts += [int(parameters.get_number(f"POINT:{key}")) for key in ("FRAMES", "LONG_FRAMES")]
    return max(counts)


def _get_parameter_layout(header: _Layout, rate: float, parameters: _Parameters) -> _Layout:
    """Return the layout from the parameters, with header values for those that are absent."""
    get_number = parameters.get_number
    start = (int(get_number("POINT:DATA_START")) - 1) * _BLOCK_SIZE
    scale = get_number("POINT:SCALE")
    point_count = get_number("POINT:USED")
    analog_count = get_number("ANALOG:USED") * round(get_number("ANALOG:RATE") / rate)
    frame_count = get_number("POINT:FRAMES") if header.frame_count < 0xFFFF else 0
    return _Layout(
        start if start > _BLOCK_SIZE else header.start,
        scale if scale * header.scale < 0 else header.scale,
        int(point_count) if point_count >= 1 else header.point_count,
        int(analog_count) if analog_count >= 1 else header.analog_count,
        int(frame_count) if frame_count >= 1 else header.frame_count,
    )


def _resolve_layout(
    path: Path, content: bytes, data_types: c3d.DataTypes, header: _Layout, parameters: _Layout
) -> _Layout:
    """Select the combination of values that fits the file size, or else the smoothest motion."""
    combinations = [
        _Layout._make(candidate) for candidate in product(*zip(header, parameters, strict=True))
    ]
    layouts = [
        candidate
        for candidate in dict.fromkeys(combinations)
        if candidate.frame_bytes <= len(content)
    ] or [header]
    for layout in layouts:
        if 0 <= len(content) - layout.start - layout.frame_count * layout.frame_bytes < _BLOCK_SIZE:
            return layout
    if (header.start, header.scale) != (parameters.start, parameters.scale):
        raise InputError(f"{path} has a header that contradicts its parameters. {_HINT}")

    def compute_median_step(layout: _Layout) -> float:
        with np.errstate(invalid="ignore"):
            steps = np.abs(
                np.diff(layout.decode_samples(content, data_types)[:1000].astype(float), axis=0)
            )
        steps = steps[np.isfinite(steps) & (steps > 0)]
        return float(np.median(steps)) if len(steps) else math.inf

    return min(layouts, key=compute_median_step) if len(layouts) > 1 else layouts[0]


def _warn_if_inconsistent(
    path: Path, field_name: str, header_value: float, parameter_value: float
) -> None:
    if parameter_value > 0 and not math.isclose(header_value, parameter_value, rel_tol=1e-6):
        warn(
            f"{path} gives its {field_name} as {header_value:g} in its header, which is used, "
            f"and as {parameter_value:g} in its parameters.",
            InputWarning,
            stacklevel=4,
        )
