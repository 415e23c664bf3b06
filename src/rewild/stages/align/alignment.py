"""Synchronizes the markers with the video, and checks the camera against the detected markers."""

import numpy as np

from rewild.artifacts.labels import AlignedTrial
from rewild.captures.capture import Capture
from rewild.errors import InputError
from rewild.geometry.floor import estimate_floor_plane, estimate_up_axis
from rewild.stages.align.aligner import Alignment, align_to_detections, align_without_refinement
from rewild.stages.align.settings import AlignParameters

_ALIGNERS = {"picture": align_to_detections, "given": align_without_refinement}


def align_capture(capture: Capture, parameters: AlignParameters) -> AlignedTrial:
    """Return the refined camera, and every marker's position at each frame's timestamp.

    Raises `InputError` if the projected markers do not match those in the video.
    """
    alignment = estimate_alignment(capture, parameters)
    return build_aligned_trial(capture, alignment, resolve_up_axis(capture, alignment, parameters))


def estimate_alignment(capture: Capture, parameters: AlignParameters) -> Alignment:
    """As `align_capture`, but a mismatch is returned in `Alignment.error`, so it can be drawn."""
    if parameters.method not in _ALIGNERS:
        raise InputError(
            f"AlignParameters.method is {parameters.method!r}. Use one of: {', '.join(_ALIGNERS)}."
        )
    markers = capture.markers
    if np.isnan(markers.positions).all():
        raise InputError(
            f"{capture.marker_file} has no tracked marker. Export the trial with its markers."
        )
    alignment = _ALIGNERS[parameters.method](capture, parameters)
    if not alignment.error and np.isnan(alignment.positions_mm).all():
        raise InputError(
            f"{capture.marker_file} ({len(markers.positions) / markers.rate:.2f} s) has no marker "
            f"during {capture.video} ({alignment.times_s[-1]:.2f} s) at an offset of "
            f"{alignment.offset_s} s. Correct time_offset_s (mocap time = video time + offset), "
            "or the row's file names."
        )
    return alignment


def resolve_up_axis(capture: Capture, alignment: Alignment, parameters: AlignParameters) -> str:
    if parameters.up != "auto":
        return parameters.up
    return estimate_up_axis(alignment.camera, capture.markers.positions)


def build_aligned_trial(capture: Capture, alignment: Alignment, up_axis: str) -> AlignedTrial:
    if alignment.error:
        raise InputError(alignment.error)
    camera, markers = alignment.camera, capture.markers
    floor_plane = estimate_floor_plane(camera, markers.positions, up_axis)
    return AlignedTrial(
        camera, markers.names, alignment.times_s, alignment.positions_mm, floor_plane
    )
