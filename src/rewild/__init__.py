"""Turn lab motion capture into in-the-wild training data with exact 3D labels.

workflow_docs/api.md documents the exported names. Each is imported on first use.
"""

from typing import TYPE_CHECKING

from rewild.utils.lazy_exports import create_lazy_getattr

if TYPE_CHECKING:
    from rewild.api import load_model
    from rewild.artifacts.inpainting import create_clean_frame_reader
    from rewild.captures.calibration.reader import read_camera
    from rewild.captures.capture import read_capture
    from rewild.captures.mocap.reader import read_markers
    from rewild.errors import InputError, InputWarning
    from rewild.io.video import create_frame_reader
    from rewild.stages.align import AlignParameters, align_capture
    from rewild.stages.background import BackgroundParameters, create_backgrounds
    from rewild.stages.composite import CompositeParameters, composite_frames
    from rewild.stages.inpaint import InpaintParameters, inpaint_markers
    from rewild.stages.matte import MatteParameters, estimate_mattes
    from rewild.stages.project import ProjectParameters, project_markers
    from rewild.stages.segment import SegmentParameters, segment_subject

__version__ = "0.1.0"
__all__ = [
    "AlignParameters",
    "BackgroundParameters",
    "CompositeParameters",
    "InpaintParameters",
    "InputError",
    "InputWarning",
    "MatteParameters",
    "ProjectParameters",
    "SegmentParameters",
    "align_capture",
    "composite_frames",
    "create_backgrounds",
    "create_clean_frame_reader",
    "create_frame_reader",
    "estimate_mattes",
    "inpaint_markers",
    "load_model",
    "project_markers",
    "read_camera",
    "read_capture",
    "read_markers",
    "segment_subject",
]
__getattr__ = create_lazy_getattr(
    __name__,
    {
        "load_model": "rewild.api",
        "create_clean_frame_reader": "rewild.artifacts.inpainting",
        "read_camera": "rewild.captures.calibration.reader",
        "read_capture": "rewild.captures.capture",
        "read_markers": "rewild.captures.mocap.reader",
        "InputError": "rewild.errors",
        "InputWarning": "rewild.errors",
        "create_frame_reader": "rewild.io.video",
        "AlignParameters": "rewild.stages.align",
        "align_capture": "rewild.stages.align",
        "BackgroundParameters": "rewild.stages.background",
        "create_backgrounds": "rewild.stages.background",
        "CompositeParameters": "rewild.stages.composite",
        "composite_frames": "rewild.stages.composite",
        "InpaintParameters": "rewild.stages.inpaint",
        "inpaint_markers": "rewild.stages.inpaint",
        "MatteParameters": "rewild.stages.matte",
        "estimate_mattes": "rewild.stages.matte",
        "ProjectParameters": "rewild.stages.project",
        "project_markers": "rewild.stages.project",
        "SegmentParameters": "rewild.stages.segment",
        "segment_subject": "rewild.stages.segment",
    },
)
