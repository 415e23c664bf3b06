"""The job of the rule `audit`: each sequence's quality, and whether inpainting reveals labels."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from rewild.artifacts.labels import FrameLabels
from rewild.artifacts.masks import read_segmented_frames
from rewild.artifacts.paths import get_work_path
from rewild.artifacts.row_selection import select_good_rows
from rewild.captures.sheet_row import SheetRow
from rewild.errors import InputError
from rewild.io.tables import write_csv
from rewild.quality.audit.probe import compute_auc, compute_held_out_scores
from rewild.quality.audit.samples import DECOY, FUR, LABEL, PATCH_SIZE_PX, AuditSamples
from rewild.runner.process import print_status
from rewild.utils.arrays import FloatArray, Image

_MAX_PATCHES, _MIN_PATCHES_PER_SEQUENCE = 24_000, 24
_JUMP_SEVERITY_THRESHOLD = 0.4  # a change of a tenth of the mask's area
_BLIND_MARGIN_PX = 7  # masked around the marker's radius for `fur_auc_blind`


@dataclass(frozen=True)
class _SequenceMetrics:
    """The report's columns before the AUCs."""

    sequence: str
    camera: str | None
    frames: int
    left_out: int
    residual_px: float | None
    markers_left: int
    markers_outside: int
    mask_jumps: int
    flicker: float | None


def run(rows: list[SheetRow], results: Path, report: Path) -> None:
    """Write `report`, with one record per row. The audit drops no frame."""
    if not (rows := select_good_rows(rows, results, "audit")):
        raise InputError("Every row failed, so there is nothing to audit. Run the target check.")
    max_count = max(_MAX_PATCHES // len(rows), _MIN_PATCHES_PER_SEQUENCE)
    row_samples = [
        AuditSamples.load(get_work_path(results, "audit", row.view)).subsample_patches(max_count)
        for row in rows
    ]
    records = [
        asdict(_measure_sequence(results, row, samples.flicker))
        for row, samples in zip(rows, row_samples, strict=True)
    ]

    row_indices = np.repeat(np.arange(len(rows)), [len(samples.kinds) for samples in row_samples])
    patches = np.concatenate([samples.patches for samples in row_samples])
    kinds = np.concatenate([samples.kinds for samples in row_samples])
    folds = np.concatenate([samples.folds for samples in row_samples])
    radii_px = np.array([samples.marker_radius_px for samples in row_samples])[row_indices]
    # Joints differ from other fur even without markers. Patches with masked centers measure that
    # baseline.
    blind_patches = _mask_centers(patches, radii_px + _BLIND_MARGIN_PX)
    for column, probe_inputs, negative_kind in (
        ("fur_auc", patches, FUR),
        ("fur_auc_blind", blind_patches, FUR),
        ("decoy_auc", patches, DECOY),
    ):
        is_used = np.isin(kinds, [LABEL, negative_kind]) & (kinds == negative_kind).any()
        is_label = kinds[is_used] == LABEL
        scores = compute_held_out_scores(probe_inputs[is_used], is_label, folds[is_used])
        for row_index, record in enumerate(records):
            is_in_row = row_indices[is_used] == row_index
            record[column] = _round_metric(compute_auc(scores[is_in_row], is_label[is_in_row]))
        print_status(f"{column} of the whole study: {compute_auc(scores, is_label):.2f}")
    write_csv(report, records)
    print_status(f"Each sequence's metrics are in {report}.")


def _mask_centers(patches: Image, radii_px: FloatArray) -> Image:
    """Replace a central disk of each patch with the patch's mean color."""
    offsets_px = np.indices((PATCH_SIZE_PX, PATCH_SIZE_PX)) - (PATCH_SIZE_PX - 1) / 2
    is_center = np.hypot(*offsets_px) < radii_px[:, None, None]
    mean_colors = patches.mean(axis=(1, 2), keepdims=True).astype(np.uint8)
    return np.where(is_center[..., None], mean_colors, patches)


def _measure_sequence(results: Path, row: SheetRow, flicker: float) -> _SequenceMetrics:
    residuals_px = FrameLabels.load(get_work_path(results, "project", row.view)).residuals_px
    residuals_px = residuals_px[np.isfinite(residuals_px)]
    frames = read_segmented_frames(get_work_path(results, "segment", row.view))
    qualities = [frame.quality for frame in frames]
    return _SequenceMetrics(
        sequence=row.sequence,
        camera=row.camera,
        frames=len(qualities),
        left_out=sum(bool(quality.rejection_reason) for quality in qualities),
        residual_px=_round_metric(float(np.median(residuals_px))) if len(residuals_px) else None,
        markers_left=sum(quality.residual_marker_count for quality in qualities),
        markers_outside=sum(quality.outside_marker_count for quality in qualities),
        mask_jumps=sum(
            quality.severities["jump"] > _JUMP_SEVERITY_THRESHOLD for quality in qualities
        ),
        flicker=_round_metric(flicker),
    )


def _round_metric(value: float) -> float | None:
    return None if np.isnan(value) else round(value, 3)
