"""Estimates the subject's alpha matte and foreground color, and inpaints decoys."""

from typing import TYPE_CHECKING

from rewild.utils.lazy_exports import create_lazy_getattr

if TYPE_CHECKING:
    from rewild.stages.matte.matting import estimate_mattes
    from rewild.stages.matte.settings import MatteParameters

__all__ = ["MatteParameters", "estimate_mattes"]
__getattr__ = create_lazy_getattr(
    __name__,
    {
        "estimate_mattes": "rewild.stages.matte.matting",
        "MatteParameters": "rewild.stages.matte.settings",
    },
)
