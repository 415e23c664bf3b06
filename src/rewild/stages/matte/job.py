"""The job of the rule `matte`."""

from functools import partial
from pathlib import Path

from rewild.artifacts.clean_plate import read_clean_plate
from rewild.artifacts.inpainting import read_clean_frames, read_inpainted_frames
from rewild.artifacts.labels import FrameLabels
from rewild.artifacts.masks import read_segmented_frames
from rewild.artifacts.mattes import write_matted_frames
from rewild.models.backends import load_backend
from rewild.models.manifest import ModelManifest
from rewild.stages.matte.matting import estimate_mattes
from rewild.stages.matte.settings import MATTE_BACKENDS, MatteParameters


def run(
    parameters: MatteParameters,
    device: str,
    video: Path,
    labels: Path,
    inpainted: Path,
    masks: Path,
    plate: Path,
    manifest: Path,
    mattes: Path,
) -> None:
    frames = estimate_mattes(
        partial(read_clean_frames, video, inpainted),
        FrameLabels.load(labels),
        read_inpainted_frames(inpainted),
        read_segmented_frames(masks),
        read_clean_plate(plate),
        load_backend(MATTE_BACKENDS, parameters, ModelManifest.load(manifest), device),
        parameters,
    )
    write_matted_frames(mattes, frames)
