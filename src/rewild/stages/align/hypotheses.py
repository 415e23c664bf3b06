"""Hypotheses of how a capture's files relate: image size, axes, units, frame rate and camera."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rewild.captures.calibration.fields import CalibrationEntry
from rewild.captures.calibration.reader import list_camera_names, with_unit
from rewild.captures.capture import Capture
from rewild.geometry.camera import Camera
from rewild.geometry.units import MM_PER_UNIT
from rewild.markers.footprints import compute_marker_radius_px
from rewild.stages.align.camera_variants import iter_axis_conventions, list_resized_cameras

_COMMON_FPS = (15, 24, 25, 30, 50, 60, 100, 120)
_MIN_RADIUS_PX, _MAX_RADIUS_PX = 0.5, 60
_MIN_EXTENT_IN_RADII = 3
_MAX_OTHER_CAMERAS = 12


@dataclass(frozen=True)
class AlignmentHypothesis:
    capture: Capture
    camera: Camera
    diameter_mm: float
    corrections: tuple[str, ...] = ()
    fps: float | None = None  # None to use the video's timestamps
    marker_scale: float = 1
    hint: str = ""  # if not empty, a fit is refused, and this tells the user what to change

    @cached_property
    def radius_px(self) -> float:
        """The typical radius of the markers in view; NaN if they could not be detected."""
        positions_mm = self.capture.markers.positions
        positions_mm = self.marker_scale * positions_mm[:: max(len(positions_mm) // 300, 1)]
        pixels = self.camera.project(positions_mm)
        is_in_image = self.camera.is_in_image(pixels)
        if not is_in_image.any():
            return np.nan
        depth_mm = np.median(self.camera.to_camera_space(positions_mm[is_in_image])[:, 2])
        radius_px = compute_marker_radius_px(
            np.asarray(depth_mm), diameter_mm=self.diameter_mm, focal_px=self.camera.focal_px
        ).item()
        extent_px = np.ptp(pixels[is_in_image], axis=0).max()
        is_detectable = _MIN_RADIUS_PX < radius_px < _MAX_RADIUS_PX
        return (
            radius_px if is_detectable and extent_px > _MIN_EXTENT_IN_RADII * radius_px else np.nan
        )


def generate_hypotheses(
    capture: Capture, diameter_mm: float, fps: float | None
) -> Iterator[list[AlignmentHypothesis]]:
    """Yield groups of competing hypotheses, the likeliest first. Stop at the first that fits."""

    def list_size_hypotheses(
        entry: CalibrationEntry, *corrections: str
    ) -> list[AlignmentHypothesis]:
        variants = list_resized_cameras(entry.camera, video_size, entry.is_size_inferred)
        return [
            AlignmentHypothesis(
                capture,
                variant.camera,
                diameter_mm,
                corrections=tuple(filter(None, (*corrections, variant.correction))),
                fps=frame_rate,
            )
            for variant in variants
            for frame_rate in _list_frame_rates(capture, fps)
        ]

    def is_unrotated(hypothesis: AlignmentHypothesis) -> bool:
        return hypothesis.camera.rotation is selected.camera.rotation

    selected, video_size = capture.selected_camera, capture.video_metadata.size
    resized = list_size_hypotheses(selected)
    likeliest = list(filter(is_unrotated, resized)) or resized
    yield likeliest
    yield _list_axis_hypotheses(likeliest)
    if likeliest is not resized:
        yield [hypothesis for hypothesis in resized if not is_unrotated(hypothesis)]
    for unit, mm_per_unit in MM_PER_UNIT.items():
        if mm_per_unit != selected.mm_per_unit:
            group = list_size_hypotheses(with_unit(selected, unit), f"the calibration is in {unit}")
            group += _list_axis_hypotheses(group)
            hint = f"They fit if the calibration is in {unit}: set calibration.unit to {unit}."
            if not selected.is_unit_inferred:
                group = [replace(hypothesis, hint=hint) for hypothesis in group]
            yield group
    for scale in 1000, 10, 0.1, 0.001:
        hint = (
            f"They fit if their positions are multiplied by {scale:g}, so the file states the "
            "wrong units. Export it again with the correct units."
        )
        yield [replace(hypothesis, marker_scale=scale, hint=hint) for hypothesis in likeliest]
    named_entries = zip(list_camera_names(capture.cameras), capture.cameras, strict=True)
    other_cameras = [(name, entry) for name, entry in named_entries if entry is not selected]
    other_cameras.sort(key=lambda named_entry: named_entry[1].camera.size != video_size)
    for name, entry in other_cameras[:_MAX_OTHER_CAMERAS]:
        hint = f'They fit the camera "{name}": put that in the camera column.'
        group = list_size_hypotheses(entry)
        yield [replace(hypothesis, hint=hint) for hypothesis in group if not hypothesis.corrections]


def _list_axis_hypotheses(hypotheses: list[AlignmentHypothesis]) -> list[AlignmentHypothesis]:
    return [
        replace(hypothesis, camera=camera, corrections=(*hypothesis.corrections, correction))
        for hypothesis in hypotheses
        for camera, correction in iter_axis_conventions(hypothesis.camera)
    ]


def _list_frame_rates(capture: Capture, fps: float | None) -> list[float | None]:
    if fps or not capture.video.is_dir():
        return [fps]
    synchronized_rates = [capture.markers.rate / divisor for divisor in range(1, 5)]
    return list(dict.fromkeys([*synchronized_rates, *_COMMON_FPS]))
