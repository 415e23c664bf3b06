"""The job of the rule `check_view`: aligns and projects one row, and records any input error."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from rewild.errors import InputError
from rewild.io.atomic import write_json
from rewild.io.images import write_image
from rewild.io.video import create_frame_reader
from rewild.quality.check.overlay import add_caption, draw_overlay, select_overlay_frame
from rewild.quality.check.view_report import ViewReport
from rewild.stages.align.alignment import build_aligned_trial
from rewild.stages.align.job import align_files
from rewild.stages.align.settings import AlignParameters
from rewild.stages.project.projection import project_markers
from rewild.stages.project.settings import ProjectParameters
from rewild.utils.arrays import Image


def run(
    video: Path,
    markers: Path,
    calibration: Path,
    view_report: Path,
    overlay: Path,
    parameters: AlignParameters,
    camera: str | None,
    unit: str | None,
    project_parameters: ProjectParameters,
) -> None:
    report = ViewReport()
    image: Image = np.zeros((1, 1280, 3), np.uint8)  # only the caption, if no frame can be drawn
    try:
        result = align_files(parameters, camera, unit, video, markers, calibration)
        report = ViewReport(**asdict(result.summary), notes=result.input_warnings)
        example = select_overlay_frame(result.alignment)
        image = draw_overlay(video, result.alignment, example)
        report = replace(report, frame=example.frame_index, markers=result.capture.markers.names)
        trial = build_aligned_trial(result.capture, result.alignment, result.summary.up)
        labels = project_markers(create_frame_reader(video), trial, project_parameters)
        report = replace(report, frames=len(labels.frame_indices), keypoints=labels.names)
    except InputError as error:
        report = replace(report, error=str(error))
    write_image(overlay, add_caption(image, report), jpeg_quality=90)
    write_json(view_report, asdict(report))
