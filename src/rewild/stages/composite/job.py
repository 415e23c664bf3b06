"""The job of the rule `composite`."""

from pathlib import Path

from rewild.artifacts.inpainting import read_clean_frames
from rewild.artifacts.labels import FrameLabels
from rewild.artifacts.masks import read_accepted_frame_indices
from rewild.artifacts.mattes import read_matted_frames
from rewild.artifacts.paths import format_image_name
from rewild.io.image_encoding import ImageEncoding
from rewild.io.images import read_image, write_frames
from rewild.stages.composite.compositing import composite_frames
from rewild.stages.composite.settings import CompositeParameters


def run(
    parameters: CompositeParameters,
    encoding: ImageEncoding,
    count: int,
    video: Path,
    labels: Path,
    inpainted: Path,
    masks: Path,
    mattes: Path,
    backgrounds: Path,
    images: Path,
) -> None:
    frame_indices = read_accepted_frame_indices(masks)
    composites = composite_frames(
        read_clean_frames(video, inpainted, frame_indices),
        FrameLabels.load(labels),
        read_matted_frames(mattes),
        [read_image(backgrounds / f"{index}.jpg") for index in range(count)],
        parameters,
    )
    names = [
        format_image_name(frame_index, encoding.image_format, index)
        for frame_index in frame_indices
        for index in range(count)
    ]
    write_frames(images, names, composites, encoding.jpeg_quality)
