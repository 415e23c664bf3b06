"""Composites the subject over its backgrounds, with harmonization and a shadow."""

from typing import TYPE_CHECKING

from rewild.utils.lazy_exports import create_lazy_getattr

if TYPE_CHECKING:
    from rewild.stages.composite.compositing import composite_frames
    from rewild.stages.composite.settings import CompositeParameters

__all__ = ["CompositeParameters", "composite_frames"]
__getattr__ = create_lazy_getattr(
    __name__,
    {
        "composite_frames": "rewild.stages.composite.compositing",
        "CompositeParameters": "rewild.stages.composite.settings",
    },
)
