"""Segments the subject in every frame, and decides which frames enter the datasets."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import ArrayLike

from rewild.artifacts.array_stream import read_array_stream, write_array_stream
from rewild.artifacts.clean_plate import CleanPlate
from rewild.artifacts.labels import FrameLabels
from rewild.artifacts.masks import SegmentedFrame, SubjectMask
from rewild.captures.row_correction import RowCorrection
from rewild.geometry.boxes import Box
from rewild.io.video import FrameReader
from rewild.runner.process import logger
from rewild.stages.segment.background_subtraction import build_clean_plate
from rewild.stages.segment.frame_filter import FrameFilter
from rewild.stages.segment.keyframes import select_keyframes
from rewild.stages.segment.propagation import Frame
from rewild.stages.segment.segmenter import SubjectSegmenter
from rewild.stages.segment.sequence_masks import propagate_between_keyframes, segment_keyframes
from rewild.stages.segment.settings import SegmentParameters
from rewild.stages.segment.soft_mask import MAX_LOGIT, SoftMask
from rewild.utils.arrays import Image
from rewild.utils.progress import log_progress

_PLATE_SAMPLE_COUNT = 15
_LOGIT_QUANTIZATION_STEP = np.float32(MAX_LOGIT / 127)


@dataclass(frozen=True)
class Segmentation:
    frames: list[SegmentedFrame]  # one for each of the labels' frames
    clean_plate: CleanPlate | None  # None if it is disabled or the camera moves


def segment_subject(
    read_clean_frames: FrameReader,
    labels: FrameLabels,
    segmenter: SubjectSegmenter,
    parameters: SegmentParameters,
    correction: RowCorrection | None = None,
    scratch_directory: Path | None = None,
) -> Segmentation:
    """Segment keyframes, propagate their masks, apply `correction`, and check each frame.

    `read_clean_frames` gives frames without markers. The keyframes' logits are buffered in
    `scratch_directory`, by default the system's temporary directory.
    """
    frame_count = len(labels.frame_indices)
    keyframes = select_keyframes(
        labels.keypoints_px, labels.frame_indices, labels.times_s, parameters.key_frame_motion
    )

    def read_frames(positions: list[int] | slice) -> Iterator[Frame]:
        images = read_clean_frames(labels.frame_indices[positions].tolist())
        return map(
            Frame, images, labels.keypoints_px[positions], labels.times_s[positions].tolist()
        )

    # The clean plate depends on the last keyframe, so all keyframes' masks are needed twice.
    with TemporaryDirectory(dir=scratch_directory) as directory:
        buffer = Path(directory, "keyframes.gz")
        keyframe_masks = segment_keyframes(read_frames(keyframes), segmenter)
        plate = _buffer_keyframes(
            buffer,
            keyframes,
            log_progress(keyframe_masks, len(keyframes), "keyframes"),
            _PLATE_SAMPLE_COUNT if parameters.clean_plate else 0,
        )
        logger.info("No clean plate" if plate is None else "Fusing with a clean plate")
        frames = zip(read_frames(slice(None)), _read_keyframes(buffer), strict=True)
        frame_filter = FrameFilter(
            labels, correction or RowCorrection(), segmenter.segment_at_point
        )
        masks = [
            SubjectMask.encode(labels.camera.size, *frame_filter.process_frame(*frame))
            for frame in log_progress(
                propagate_between_keyframes(frames, segmenter, plate), frame_count
            )
        ]
    logger.info(
        "%d keyframes of %d; SAM ran %d times",
        len(keyframes),
        frame_count,
        segmenter.inference_count,
    )
    records = zip(
        labels.frame_indices.tolist(), masks, frame_filter.compute_frame_qualities(), strict=True
    )
    return Segmentation(
        [SegmentedFrame(index, (mask,), quality) for index, mask, quality in records], plate
    )


def _buffer_keyframes(
    path: Path, keyframes: list[int], masks: Iterable[tuple[Frame, SoftMask]], sample_count: int
) -> CleanPlate | None:
    """Write quantized logits to `path`, and return the clean plate of `sample_count` keyframes."""
    sampled = {
        keyframes[round(index)] for index in np.linspace(0, len(keyframes) - 1, sample_count)
    }
    samples: list[tuple[Image, SoftMask]] = []

    def quantize_masks() -> Iterator[tuple[int, tuple[ArrayLike, ...]]]:
        for (frame, mask), position in zip(masks, keyframes, strict=True):
            if position in sampled:
                samples.append((frame.image, mask))
            levels = np.round(mask.logits / _LOGIT_QUANTIZATION_STEP).astype(np.int8)
            yield position, (mask.box, levels)

    write_array_stream(path, quantize_masks())
    return build_clean_plate(samples) if samples else None


def _read_keyframes(path: Path) -> Iterator[SoftMask | None]:
    """Yield one entry per frame: None between keyframes."""
    previous_position = -1
    for position, (box, levels) in read_array_stream(path):
        yield from [None] * (position - previous_position - 1)
        yield SoftMask(Box(*box.tolist()), levels * _LOGIT_QUANTIZATION_STEP)
        previous_position = position
