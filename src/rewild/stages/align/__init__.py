"""Synchronizes motion capture with the video, and refines the camera extrinsics."""

from typing import TYPE_CHECKING

from rewild.utils.lazy_exports import create_lazy_getattr

if TYPE_CHECKING:
    from rewild.stages.align.alignment import align_capture
    from rewild.stages.align.settings import AlignParameters

__all__ = ["AlignParameters", "align_capture"]
__getattr__ = create_lazy_getattr(
    __name__,
    {
        "align_capture": "rewild.stages.align.alignment",
        "AlignParameters": "rewild.stages.align.settings",
    },
)
