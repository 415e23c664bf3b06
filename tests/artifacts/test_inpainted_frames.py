import numpy as np

from rewild.artifacts.inpainting import (
    InpaintedFrame,
    read_inpainted_frames,
    write_inpainted_frames,
)
from rewild.imaging.sparse_pixels import SparsePixels


def test_inpainted_frames_round_trip_with_overlapping_indices_stored_once(tmp_path):
    image = np.arange(60, dtype=np.uint8).reshape(4, 5, 3)
    pixels = SparsePixels.from_index_arrays(image, [np.array([19, 0, 7]), np.array([7, 8])])

    write_inpainted_frames(tmp_path / "inpainted.gz", [InpaintedFrame(3, pixels, 2.5)])

    (frame,) = read_inpainted_frames(tmp_path / "inpainted.gz")
    assert (frame.frame_index, frame.hole_radius_px) == (3, 2.5)
    assert frame.pixels.flat_indices.tolist() == [0, 7, 8, 19]
    assert frame.pixels.colors[:, 0].tolist() == [0, 21, 24, 57]
