"""Array types. Pixel centers are at integer coordinates throughout."""

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating]
IntArray = NDArray[np.integer]
BoolArray = NDArray[np.bool_]
Image = NDArray[np.uint8]  # (height, width, 3) in OpenCV's BGR order, or (height, width)
Size = tuple[int, int]  # width, height

BGR_LUMA_WEIGHTS = np.array([0.114, 0.587, 0.299], np.float32)
