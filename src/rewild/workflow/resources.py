"""The memory and time that a job requests. workflow_docs/benchmarks.md has the measurements."""

from functools import cache
from math import ceil
from pathlib import Path

from rewild.errors import InputError
from rewild.models.backends import ResourceCost

# A stage with back ends has its costs in their table.
JOB_COSTS = {
    "simulate": ResourceCost(150, 250, 0.3),
    "align": ResourceCost(150, 30, 0.02, mb_per_marker_file_mb=4, mb_per_1000_frames=2),
    "check_view": ResourceCost(200, 30, 0.02, mb_per_marker_file_mb=4, mb_per_1000_frames=15),
    # project does not read the marker file; its size stands in for a marker count above 50.
    "project": ResourceCost(130, 25, 0.02, mb_per_marker_file_mb=2, mb_per_1000_frames=15),
    "composite": ResourceCost(100, 45, 0.02),
    "frames": ResourceCost(100, 20, 0.02),
    "audit_view": ResourceCost(200, 40, 0.05),
    "review_view": ResourceCost(150, 40, 0.05),
    # These process all rows.
    "dataset": ResourceCost(500, minutes=10),
    "preview": ResourceCost(500),
    "audit": ResourceCost(3000, minutes=30),
    "review": ResourceCost(2000, minutes=10),
    "export": ResourceCost(4000, minutes=20),
    "train": ResourceCost(12000, minutes=160),  # it resumes, so a retry loses one epoch at most
    "evaluate": ResourceCost(6000, minutes=30),
    "pose_report": ResourceCost(2000, minutes=5),
    "triangulate": ResourceCost(4000, minutes=10),
    "joint_angles": ResourceCost(1000, minutes=5),
}
_MEGAPIXELS_720P = 0.92
_MEMORY_MARGIN, _TIME_MARGIN = 1.5, 3  # nodes and shared disks vary
_SNAKEMAKE_MB = 300  # on a cluster, each job runs under its own Snakemake processes
_GPU_SPEED_UP = 10
_STARTUP_S, _MODEL_JOB_S, _TYPICAL_FRAME_COUNT = 0.5, 60.0, 45


def estimate_memory_mb(
    cost: ResourceCost,
    megapixels: float,
    attempt: int,
    frame_count: int = 0,
    marker_file_mb: float = 0,
) -> int:
    estimate = (
        cost.mb
        + cost.mb_per_megapixel * megapixels
        + cost.mb_per_1000_frames * frame_count / 1000
        + cost.mb_per_marker_file_mb * marker_file_mb
    )
    return ceil(_MEMORY_MARGIN * estimate + _SNAKEMAKE_MB) * 2 ** (attempt - 1)


def estimate_runtime_minutes(
    cost: ResourceCost, frames: int, megapixels: float, gpu: bool, attempt: int
) -> int:
    seconds = cost.seconds_per_frame * frames * max(megapixels / _MEGAPIXELS_720P, 1)
    estimate = cost.minutes + seconds / 60 / (_GPU_SPEED_UP if gpu else 1)
    return ceil(_TIME_MARGIN * estimate) * attempt


def estimate_work(cost: ResourceCost, uses_torch: bool) -> float:
    """Return a job's rough duration in seconds, to weight it in the progress line."""
    if cost.seconds_per_frame:
        return _STARTUP_S + cost.seconds_per_frame * _TYPICAL_FRAME_COUNT
    return _MODEL_JOB_S if uses_torch else _STARTUP_S


@cache
def measure_video(video: Path) -> tuple[int, float]:
    """Return the frame count and the megapixels."""
    from rewild.io.video import read_video_metadata

    try:
        metadata = read_video_metadata(video)
    except InputError:
        return 0, 1  # its job reports the error
    return metadata.estimated_frame_count, metadata.size[0] * metadata.size[1] / 1e6
