"""Both audit jobs, on noise frames with a synthetic inpainting trace at known points."""

import csv

import numpy as np
import pytest

from rewild.artifacts.labels import FrameLabels
from rewild.artifacts.masks import FrameQuality, SegmentedFrame, SubjectMask, write_segmented_frames
from rewild.artifacts.mattes import MattedFrame, SubjectMatte, write_matted_frames
from rewild.artifacts.paths import format_image_name, get_work_path
from rewild.captures.sheet import read_sheet
from rewild.geometry.boxes import Box
from rewild.geometry.marker_footprints import MarkerFootprints
from rewild.imaging.sparse_pixels import SparsePixels
from rewild.io.images import write_image
from rewild.io.tables import write_csv
from rewild.quality.audit import job as audit_job
from rewild.quality.audit import view_job as audit_view_job
from rewild.simulator.sheet import build_sheet_row

# Patches on this grid do not overlap. Under the null hypothesis, the AUC of 176 labels and 176
# decoys has a standard deviation of 0.03.
GRID_PX = np.mgrid[60:620:35, 60:440:35].reshape(2, -1).T
FRAME_COUNT = 2
LABELS_PX, DECOYS_PX = np.split(np.random.default_rng(0).permutation(GRID_PX).astype(float), 2)


def write_labels(path, camera):
    shape = FRAME_COUNT, len(LABELS_PX)
    FrameLabels(
        camera=camera,
        names=[f"marker_{index}" for index in range(len(LABELS_PX))],
        frame_indices=np.arange(FRAME_COUNT),
        times_s=np.zeros(FRAME_COUNT),
        keypoints_px=np.broadcast_to(LABELS_PX, (*shape, 2)),
        points_mm=np.zeros((*shape, 3)),
        marker_radius_px=3.0,
        is_visible=np.ones(shape, bool),
        residuals_px=np.zeros(shape),
        footprints=MarkerFootprints.from_arrays(np.zeros((*shape, 2)), 0),
        has_base=np.zeros(len(LABELS_PX), bool),
        floor_plane=np.zeros(4),
    ).save(path)


def write_masks_and_mattes(masks_path, mattes_path, camera):
    """The mask is far from every label, so there are no fur patches and only one probe trains."""
    box, indices = Box(0, 0, 2, 2), range(FRAME_COUNT)
    mask = SubjectMask.encode(camera.size, box, np.ones((2, 2), bool))
    quality = FrameQuality({"jump": 0.0}, 0, 0, "")
    write_segmented_frames(
        masks_path, [SegmentedFrame(index, (mask,), quality) for index in indices]
    )
    foreground = SparsePixels(np.zeros(0, np.int32), np.zeros((0, 3), np.uint8))
    matte = SubjectMatte(box, np.zeros((2, 2), np.uint8), foreground, DECOYS_PX)
    write_matted_frames(mattes_path, [MattedFrame(index, (matte,)) for index in indices])


def write_noise_frames(directory, camera, traces_px):
    rng = np.random.default_rng(0)
    for index in range(FRAME_COUNT):
        image = rng.normal(128, 10, (*camera.size[::-1], 3)).astype(np.uint8)
        for x, y in traces_px.astype(int):
            image[y - 4 : y + 5, x - 4 : x + 5] = 128
        write_image(directory / format_image_name(index, "png"), image)


def measure_decoy_auc(results, camera, traces_px):
    write_csv(results / "captures.csv", [build_sheet_row(0)])
    (row,) = read_sheet(results / "captures.csv")
    labels, masks, mattes, images, samples = (
        get_work_path(results, stage, row.view)
        for stage in ("project", "segment", "matte", "wild", "audit")
    )
    write_labels(labels, camera)
    write_masks_and_mattes(masks, mattes, camera)
    write_noise_frames(images, camera, traces_px)

    audit_view_job.run(labels, masks, mattes, images, samples, "png")
    audit_job.run([row], results, results / "report.csv")

    with (results / "report.csv").open(encoding="utf-8-sig") as file:
        (record,) = csv.DictReader(file)
    return float(record["decoy_auc"])


def test_decoy_auc_is_at_chance_when_labels_and_decoys_have_same_trace(tmp_path, camera):
    assert measure_decoy_auc(tmp_path, camera, traces_px=GRID_PX) == pytest.approx(0.5, abs=0.1)


def test_decoy_auc_is_near_one_when_only_labels_have_trace(tmp_path, camera):
    assert measure_decoy_auc(tmp_path, camera, traces_px=LABELS_PX) > 0.95
