import numpy as np
import pytest
from marker_images import generate_moving_fur

from rewild.geometry.boxes import Box
from rewild.stages.matte.decoys import DecoyInpainter


def test_decoy_inpainter_tracks_the_subject_at_a_distance_from_keypoints():
    inpaint_decoys, tracks = DecoyInpainter(np.random.default_rng(0), count=5), []
    for index, fur in enumerate(generate_moving_fur(4)):
        shift_px = 3 * index
        keypoints_px = np.array([[100.0 + shift_px, 80], [200 + shift_px, 120]])
        mask = np.zeros((200, 400), bool)
        mask[50:150, 60 + shift_px : 260 + shift_px] = True
        image = fur.copy()

        centers_px = inpaint_decoys(image, Box(0, 0, 400, 200), mask, keypoints_px, hole_px=5)

        assert np.linalg.norm(centers_px[:, None] - keypoints_px, axis=2).min() >= 18
        for x, y in centers_px.round().astype(int):
            assert mask[y, x]
            assert (image != fur)[y - 3 : y + 3, x - 3 : x + 3].mean() > 0.5
        tracks.append(centers_px)
    assert np.allclose(np.diff(tracks, axis=0), [3, 0], atol=1e-3)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_decoy_inpainter_returns_nan_without_warning_if_no_position_is_free():
    inpaint_decoys, box = DecoyInpainter(np.random.default_rng(0), count=1), Box(0, 0, 8, 8)
    image, mask = np.zeros((8, 8, 3), np.uint8), np.ones((8, 8), bool)

    centers_px = [inpaint_decoys(image, box, mask, np.full((1, 2), xy), 5) for xy in (4.0, 5.0)]

    assert np.isnan(centers_px).all()
