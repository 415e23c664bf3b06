"""Segments the subject in every frame, and filters out frames that fail the checks."""

from typing import TYPE_CHECKING

from rewild.utils.lazy_exports import create_lazy_getattr

if TYPE_CHECKING:
    from rewild.stages.segment.segmentation import segment_subject
    from rewild.stages.segment.settings import SegmentParameters

__all__ = ["SegmentParameters", "segment_subject"]
__getattr__ = create_lazy_getattr(
    __name__,
    {
        "segment_subject": "rewild.stages.segment.segmentation",
        "SegmentParameters": "rewild.stages.segment.settings",
    },
)
