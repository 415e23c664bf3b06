import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from rewild.stages.matte.tiling import predict_tiled_alpha


@given(st.integers(1, 400), st.integers(1, 400), st.integers(64, 320))
def test_predict_tiled_alpha_predicts_only_the_unknown_region(height, width, tile_size):
    rng = np.random.default_rng(0)
    image = rng.integers(256, size=(height, width, 3), dtype=np.uint8)
    trimap = rng.choice(np.array([0, 128, 255], np.uint8), (height, width))

    def predict_red_channel(tiles, _):
        assert all(max(t.shape[:2]) <= tile_size and t.shape == tiles[0].shape for t in tiles)
        return [tile[..., 2] / 255 for tile in tiles]

    alpha = predict_tiled_alpha(predict_red_channel, image, trimap, tile_size)

    assert_allclose(255 * alpha, np.where(trimap == 128, image[..., 2], trimap), atol=0.01)


def test_predict_tiled_alpha_blends_disagreeing_tiles_without_a_seam():
    trimap = np.full((50, 400), 128, np.uint8)

    def predict_alternating(tiles, _):
        return [np.full(tile.shape, index % 2) for index, tile in enumerate(tiles)]

    alpha = predict_tiled_alpha(predict_alternating, trimap, trimap, 200)

    assert alpha.min() == 0 and alpha.max() == 1
    assert np.abs(np.diff(alpha)).max() < 0.07
