"""Removes the markers from the frames."""

from typing import TYPE_CHECKING

from rewild.utils.lazy_exports import create_lazy_getattr

if TYPE_CHECKING:
    from rewild.stages.inpaint.inpainting import inpaint_markers
    from rewild.stages.inpaint.patch_net import inpaint_with_patch_net
    from rewild.stages.inpaint.settings import InpaintParameters

__all__ = ["InpaintParameters", "inpaint_markers", "inpaint_with_patch_net"]
__getattr__ = create_lazy_getattr(
    __name__,
    {
        "inpaint_markers": "rewild.stages.inpaint.inpainting",
        "inpaint_with_patch_net": "rewild.stages.inpaint.patch_net",
        "InpaintParameters": "rewild.stages.inpaint.settings",
    },
)
