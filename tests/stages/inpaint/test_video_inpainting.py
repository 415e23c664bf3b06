import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewild.geometry.boxes import Box
from rewild.geometry.marker_footprints import MarkerFootprints
from rewild.markers.footprints import rasterize_hole_mask
from rewild.stages.inpaint.video_inpainting import (
    inpaint_full_frames,
    inpaint_patches,
    iter_overlapping_windows,
)


def invert_holes(clip, holes):
    return np.where(holes[..., None], 255 - clip, clip)


@given(st.integers(1, 100), st.integers(2, 40))
def test_iter_overlapping_windows_outputs_each_item_once_with_context(count, length):
    outputs = []
    for window in iter_overlapping_windows(range(count), count, length):
        start = window.frame_slice.start
        assert window.items == list(range(start, min(start + length, count)))
        assert start == 0 or window.output_indices[0] == length // 8
        outputs += [window.items[index] for index in window.output_indices]

    assert outputs == list(range(count))


@pytest.mark.parametrize("uses_patches", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_video_inpainting_maps_hole_pixels_back_to_their_positions(uses_patches, seed):
    rng = np.random.default_rng(seed)
    frames = rng.integers(256, size=(11, 120, 200, 3), dtype=np.uint8)
    is_valid = rng.random((11, 14)) >= 0.3
    is_valid[:, 0] = is_valid[: 3 * seed] = False
    footprints = MarkerFootprints.from_arrays(
        centers_px=rng.uniform([-3, -3], [203, 123], (11, 14, 2)),
        radii_px=rng.uniform(1, 2 + 6 * seed, (11, 14)),
        motion_blur_px=rng.uniform(-4, 4, (11, 14, 2)),
    ).keep_where(is_valid)

    if uses_patches:
        outputs = inpaint_patches(frames, footprints, (200, 120), invert_holes, window=8)
    else:
        outputs = inpaint_full_frames(frames, footprints, invert_holes, window=8, long_side_px=200)

    for image, frame_footprints, pixels in zip(frames, footprints, outputs, strict=True):
        expected = invert_holes(image, rasterize_hole_mask(frame_footprints, Box(0, 0, 200, 120)))
        assert (pixels.paste_into(image.copy()) == expected).all()


def test_inpaint_patches_centers_a_small_patch_on_a_moving_marker():
    columns = range(100, 350, 50)
    footprints = MarkerFootprints.from_arrays([[[x, 2000]] for x in columns], 4)
    frames = np.zeros((5, 2160, 400, 3), np.uint8)
    frames[range(5), 2000, columns] = 255
    clips = []

    def record_clip(clip, _):
        clips.append(clip)
        return clip

    list(inpaint_patches(frames, footprints, (400, 2160), record_clip, window=8))

    assert clips[0].shape == (5, 36, 36, 3)
    assert (clips[0][:, 18, 18] == 255).all()
