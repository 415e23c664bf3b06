"""The job of the rule `segment`."""

from collections import Counter
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from rewild.artifacts.clean_plate import write_clean_plate
from rewild.artifacts.inpainting import read_clean_frames
from rewild.artifacts.labels import FrameLabels
from rewild.artifacts.masks import SegmentedFrame, write_segmented_frames
from rewild.captures.row_correction import RowCorrection
from rewild.errors import InputError
from rewild.models.manifest import ModelManifest
from rewild.runner.process import logger
from rewild.stages.segment.segmentation import segment_subject
from rewild.stages.segment.segmenter import load_segmenter
from rewild.stages.segment.settings import SegmentParameters


def run(
    parameters: SegmentParameters,
    correction: RowCorrection,
    device: str,
    video: Path,
    labels: Path,
    inpainted: Path,
    manifest: Path,
    masks: Path,
    plate: Path,
) -> None:
    segmenter = load_segmenter(parameters, ModelManifest.load(manifest), device)
    # The workflow removes a directory of this name if the job is killed.
    with TemporaryDirectory(f"-{masks.name}", ".draft-", masks.parent) as scratch_directory:
        segmentation = segment_subject(
            partial(read_clean_frames, video, inpainted),
            FrameLabels.load(labels),
            segmenter,
            parameters,
            correction,
            Path(scratch_directory),
        )
    _report_rejected_frames(video, segmentation.frames, correction)
    write_clean_plate(plate, segmentation.clean_plate)
    write_segmented_frames(masks, segmentation.frames)


def _report_rejected_frames(
    video: Path, frames: list[SegmentedFrame], correction: RowCorrection
) -> None:
    counts = Counter(frame.quality.rejection_reason for frame in frames if not frame.is_accepted)
    summary = ", ".join(f"{count} as {reason}" for reason, count in counts.items())
    is_corrected = correction.drops_sequence or correction.dropped_frames
    if counts.total() == len(frames) and not is_corrected:
        raise InputError(
            f"No frame of {video} passes the checks: {summary}. Check that the markers, the "
            "calibration and time_offset_s belong to this video, or remove its row."
        )
    if summary:
        logger.warning("Frames left out: %s", summary)
