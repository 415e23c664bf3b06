import cv2
import numpy as np
import pytest

from rewild.errors import InputError
from rewild.stages.background.level_camera import render_with_camera_roll
from rewild.stages.background.photo_crop import crop_photo
from rewild.stages.background.photos import list_photos


def test_list_photos_rejects_directory_without_images(tmp_path):
    (tmp_path / "photos").mkdir()

    with pytest.raises(InputError, match="photos holds no JPEG"):
        list_photos(tmp_path / "photos")


def test_crop_photo_preserves_aspect_ratio():
    photo = cv2.circle(np.zeros((400, 400, 3), np.uint8), (200, 300), 40, (255, 255, 255), -1)

    crop = crop_photo(photo, np.random.default_rng(0), (320, 180))

    *_, width, height = cv2.boundingRect((crop[..., 0] > 127).view(np.uint8))
    assert width > 60 and width == pytest.approx(height, abs=2)


@pytest.mark.parametrize(("pitch_rad", "roll_rad"), [(0.1, 0.0), (0.05, 0.06), (0.12, -0.04)])
def test_crop_photo_aligns_horizon_with_camera(camera, pitch_rad, roll_rad):
    photo = np.full((900, 1600, 3), (40, 120, 60), np.uint8)
    photo[:300] = 240, 200, 170
    rotation = cv2.Rodrigues(np.array([0, 0, roll_rad]))[0]
    rotation = rotation @ cv2.Rodrigues(np.array([pitch_rad, 0, 0]))[0]
    floor_plane = np.append(rotation @ [0, -1, 0], 900)
    horizon_px = camera.project(np.array([[-0.2, 0, 1], [0.2, 0, 1]]) @ rotation.T)

    def render_photo(level_camera):
        return crop_photo(photo, np.random.default_rng(0), level_camera.size, level_camera)

    image = render_with_camera_roll(render_photo, camera, floor_plane, np.array([[0, 0, 3000]]))

    for x, y in horizon_px:
        sky_row_count = (image[:, round(x), 0] > 140).sum()
        assert sky_row_count == pytest.approx(y, abs=2)
