"""Projects the markers to keypoint labels, and estimates their visibility."""

from typing import TYPE_CHECKING

from rewild.utils.lazy_exports import create_lazy_getattr

if TYPE_CHECKING:
    from rewild.stages.project.projection import project_all_frames, project_markers
    from rewild.stages.project.settings import ProjectParameters

__all__ = ["ProjectParameters", "project_all_frames", "project_markers"]
__getattr__ = create_lazy_getattr(
    __name__,
    {
        "project_all_frames": "rewild.stages.project.projection",
        "project_markers": "rewild.stages.project.projection",
        "ProjectParameters": "rewild.stages.project.settings",
    },
)
