"""Creates backgrounds from photos, procedurally or with a diffusion model."""

from typing import TYPE_CHECKING

from rewild.utils.lazy_exports import create_lazy_getattr

if TYPE_CHECKING:
    from rewild.stages.background.backgrounds import create_backgrounds
    from rewild.stages.background.settings import BackgroundParameters

__all__ = ["BackgroundParameters", "create_backgrounds"]
__getattr__ = create_lazy_getattr(
    __name__,
    {
        "create_backgrounds": "rewild.stages.background.backgrounds",
        "BackgroundParameters": "rewild.stages.background.settings",
    },
)
