"""The job of the rule `inpaint`."""

from pathlib import Path

from rewild.artifacts.inpainting import write_inpainted_frames
from rewild.artifacts.labels import FrameLabels
from rewild.io.video import create_frame_reader
from rewild.models.backends import load_backend
from rewild.models.manifest import ModelManifest
from rewild.stages.inpaint.inpainting import inpaint_markers
from rewild.stages.inpaint.settings import INPAINT_BACKENDS, InpaintParameters


def run(
    parameters: InpaintParameters,
    device: str,
    video: Path,
    labels: Path,
    manifest: Path,
    inpainted: Path,
) -> None:
    inpainter = load_backend(INPAINT_BACKENDS, parameters, ModelManifest.load(manifest), device)
    frames = inpaint_markers(
        create_frame_reader(video), FrameLabels.load(labels), inpainter, parameters
    )
    write_inpainted_frames(inpainted, frames)
