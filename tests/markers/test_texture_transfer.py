import cv2
import numpy as np
import pytest
from marker_images import draw_marker, generate_moving_fur

from rewild.geometry.marker_footprints import MarkerFootprints
from rewild.markers.patch_inpainter import PatchInpainter
from rewild.markers.texture_transfer import TextureTransfer


def extract_detail(image, x, y):
    green = image[..., 1].astype(np.float32)
    return (green - cv2.GaussianBlur(green, (0, 0), 1.5))[y - 4 : y + 5, x - 4 : x + 5]


@pytest.mark.parametrize(("y", "radius"), [(100, 4), (100, 11), (5, 4)])
def test_texture_transfer_restores_detail_that_moves_with_the_marker(y, radius):
    inpaint, transfer_texture, details = PatchInpainter(), TextureTransfer(), []
    for index, fur in enumerate(generate_moving_fur(6)):
        x = 150 + 3 * index
        footprints = MarkerFootprints.from_arrays([[x, y]], radius)
        marked = draw_marker(fur.copy(), x, y, radius)
        smooth_pixels = inpaint(marked, footprints)

        textured_pixels, _ = transfer_texture(marked.copy(), smooth_pixels, footprints)

        textured = textured_pixels.paste_into(marked.copy())
        expected_std = extract_detail(fur, x, y).std()
        assert extract_detail(smooth_pixels.paste_into(marked), x, y).std() < 0.6 * expected_std
        details.append(extract_detail(textured, x, y).ravel())
        assert 0.7 < details[-1].std() / expected_std < 1.4
        assert (textured == fur)[y + 3 * radius + 12 :].all()
    assert np.corrcoef(details).min() > 0.85
