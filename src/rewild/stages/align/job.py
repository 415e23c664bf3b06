"""The job of the rule `align`."""

import warnings
from dataclasses import asdict, dataclass
from pathlib import Path

from rewild.captures.capture import Capture, read_capture
from rewild.errors import InputWarning
from rewild.io.atomic import write_json
from rewild.io.input_files import list_input_files
from rewild.runner.process import logger
from rewild.stages.align.aligner import Alignment
from rewild.stages.align.alignment import build_aligned_trial, estimate_alignment, resolve_up_axis
from rewild.stages.align.settings import AlignParameters
from rewild.utils.hashing import compute_sha256


@dataclass(frozen=True)
class AlignmentSummary:
    """The field names are keys of the dataset card and columns of the check report."""

    camera: str
    time_offset_s: float
    residual_px: float | None
    up: str
    corrections: list[str]


@dataclass(frozen=True)
class AlignmentResult:
    capture: Capture
    alignment: Alignment
    summary: AlignmentSummary
    input_warnings: list[str]


def run(
    parameters: AlignParameters,
    camera: str | None,
    unit: str | None,
    video: Path,
    markers: Path,
    calibration: Path,
    aligned: Path,
    inputs: Path,
) -> None:
    result = align_files(parameters, camera, unit, video, markers, calibration)
    for message in result.input_warnings:
        logger.warning("%s", message)
    trial = build_aligned_trial(result.capture, result.alignment, result.summary.up)
    for correction in result.summary.corrections:
        logger.warning("Corrected: %s", correction)
    logger.info("%d frames; %s", len(result.alignment.times_s), result.summary)
    trial.save(aligned)
    paths = {"video": video, "markers": markers, "calibration": calibration}
    hashes = {
        f"{name}_sha256": compute_sha256(*list_input_files(path)) for name, path in paths.items()
    }
    write_json(inputs, asdict(result.summary) | hashes)


def align_files(
    parameters: AlignParameters,
    camera: str | None,
    unit: str | None,
    video: Path,
    markers: Path,
    calibration: Path,
) -> AlignmentResult:
    """Read and align a capture. A refusal is returned in `alignment.error`, not raised."""
    with warnings.catch_warnings(record=True, action="always", category=InputWarning) as caught:
        capture = read_capture(video, markers, calibration, camera, unit)
    alignment = estimate_alignment(capture, parameters)
    summary = AlignmentSummary(
        camera=alignment.camera.name,
        time_offset_s=round(alignment.offset_s, 5),
        residual_px=alignment.residual_px and round(alignment.residual_px, 2),
        up=resolve_up_axis(capture, alignment, parameters),
        corrections=alignment.corrections,
    )
    return AlignmentResult(
        capture, alignment, summary, [str(warning.message) for warning in caught]
    )
