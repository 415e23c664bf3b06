"""The job of the rule `lab_frames` or, given `inpainted`, of the rule `clean_frames`."""

from pathlib import Path

from rewild.artifacts.inpainting import read_clean_frames
from rewild.artifacts.masks import read_accepted_frame_indices
from rewild.artifacts.paths import format_image_name
from rewild.io.image_encoding import ImageEncoding
from rewild.io.images import write_frames
from rewild.io.video import read_frames


def run(
    encoding: ImageEncoding, video: Path, masks: Path, images: Path, inpainted: Path | None = None
) -> None:
    indices = read_accepted_frame_indices(masks)
    frames = (
        read_clean_frames(video, inpainted, indices) if inpainted else read_frames(video, indices)
    )
    names = [format_image_name(index, encoding.image_format) for index in indices]
    write_frames(images, names, frames, encoding.jpeg_quality)
