"""Scores `light`'s matting on photographs with true alpha, against PyMatting's closed form."""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
from pymatting import estimate_alpha_cf

from rewild.stages.matte.band import estimate_band_matte
from rewild.stages.matte.trimap import UNKNOWN

METHODS = {
    "light": lambda image, trimap: estimate_band_matte(image, trimap, None, None)[0] / 255,
    "closed form": lambda image, trimap: estimate_alpha_cf(image / 255, trimap / 255),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matting", type=Path, help="the directory with image, trimap and alpha")
    directory = parser.parse_args().matting
    cases = [
        [
            cv2.imread(path),
            *(cv2.imread(directory / kind / path.name, 0) for kind in ("trimap", "alpha")),
        ]
        for path in sorted((directory / "image").iterdir())
    ]
    for name, method in METHODS.items():
        method(*cases[-1][:2])  # PyMatting compiles on its first call
        errors, start_s = [], time.process_time()
        for image, trimap, true_alpha in cases:
            errors.append(
                np.abs(method(image, trimap) - true_alpha / 255)[trimap == UNKNOWN].sum() / 1000
            )
        seconds = (time.process_time() - start_s) / len(cases)
        print(
            f"{name}: SAD/1000 {np.mean(errors):.2f}, {seconds:.2f} core-s; each",
            np.round(errors, 2),
        )


if __name__ == "__main__":
    main()
