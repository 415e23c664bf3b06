import cv2
import numpy as np
import pytest
from marker_images import SKIN_BGR, create_skin_image, draw_marker, inpaint_image

from rewild.geometry.marker_footprints import MarkerFootprints
from rewild.markers.footprints import compute_footprint_extent_px
from rewild.markers.patch_inpainter import PatchInpainter


@pytest.mark.parametrize(("x", "y", "radius"), [(80, 60, 2), (80, 60, 4), (80, 60, 12), (1, 60, 3)])
def test_patch_inpainter_removes_marker_and_base_within_the_footprint(x, y, radius):
    expected = create_skin_image(160, 120)
    marked = draw_marker(expected.copy(), x, y, radius)
    footprints = MarkerFootprints.from_arrays([[x, y], [np.nan, np.nan]], radius)

    inpainted = inpaint_image(marked, footprints)

    assert cv2.absdiff(inpainted, expected).max() < 25
    rows, columns = np.nonzero((inpainted != marked).any(axis=2))
    assert np.hypot(columns - x, rows - y).max() <= compute_footprint_extent_px(footprints[0])


def test_patch_inpainter_removes_square_base_of_marker_with_base():
    expected = create_skin_image(60, 60)
    marked = cv2.rectangle(expected.copy(), (32, 28, 5, 5), (25, 25, 25), -1)
    cv2.circle(marked, (30, 30), 2, (235, 235, 235), -1)
    footprints = MarkerFootprints.from_arrays([[30, 30]], 2.3)

    inpainted = inpaint_image(marked, footprints, PatchInpainter(markers_with_base=[0]))

    assert cv2.absdiff(inpainted, expected).max() < 25


def test_patch_inpainter_continues_edge_through_hole():
    expected = create_skin_image(64, 64)
    expected[32:] = (60, 40, 180)
    marked = draw_marker(expected.copy(), 32, 32, 3)

    inpainted = inpaint_image(marked, MarkerFootprints.from_arrays([[32, 32]], 3))

    assert cv2.absdiff(inpainted, expected)[[28, 29, 34, 35], 32].max() < 30


@pytest.mark.parametrize("center_px", [(np.nan, np.nan), (-13, 20), (20, 53)])
def test_patch_inpainter_changes_nothing_without_a_footprint_in_the_image(center_px):
    noise = np.random.default_rng(0).integers(256, size=(40, 40, 3), dtype=np.uint8)

    assert (inpaint_image(noise, MarkerFootprints.from_arrays([center_px], 3)) == noise).all()


def test_patch_inpainter_outperforms_telea_on_simulated_markers(scene):
    frame = scene.render_frame(0)
    centers_px = scene.camera.project(scene.compute_marker_positions(0))
    holes = np.zeros(frame.matte.shape, np.uint8)
    for center_px in centers_px[frame.is_visible]:
        cv2.circle(holes, center_px.round().astype(int), 6, 1, -1)

    inpainted = inpaint_image(frame.marked, MarkerFootprints.from_arrays(centers_px, 2.5))

    telea = cv2.inpaint(frame.marked, holes, 3, cv2.INPAINT_TELEA)
    psnr, telea_psnr = (
        cv2.PSNR(image[holes > 0], frame.unmarked[holes > 0]) for image in (inpainted, telea)
    )
    assert psnr > max(telea_psnr + 1, 24)


def test_patch_inpainter_flickers_less_on_a_sequence_than_on_single_frames():
    rng = np.random.default_rng(0)
    frames = [rng.normal(SKIN_BGR, 3, (40, 40, 3)).astype(np.uint8) for _ in range(20)]
    footprints, inpainter = MarkerFootprints.from_arrays([[20, 20]], 3), PatchInpainter()

    sequential = [inpaint_image(frame, footprints, inpainter) for frame in frames]
    independent = [inpaint_image(frame, footprints) for frame in frames]

    def measure_flicker(images):
        return np.abs(np.diff(np.array(images, float)[:, 18:23, 18:23], axis=0)).mean()

    assert measure_flicker(sequential) < 0.85 * measure_flicker(independent)
