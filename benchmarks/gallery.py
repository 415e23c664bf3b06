"""Renders the manual's gallery: one wild frame of each of twelve simulated dogs."""

import argparse
from pathlib import Path

import cv2
import numpy as np
from runs import run_workflow

from rewild.io.images import read_image, write_image

DOG_COUNT, FRAME_COUNT, COLUMN_COUNT = 12, 8, 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", type=Path)
    parser.add_argument("--output", type=Path, default=Path("results/gallery"))
    arguments = parser.parse_args()
    run_workflow(
        arguments.output, "wild_dataset", simulator={"dogs": DOG_COUNT, "frames": FRAME_COUNT}
    )
    image_directory = arguments.output / "results/wild/images"
    frames = [
        read_image(sorted(image_directory.glob(f"walk_{n}/*.jpg"))[3]) for n in range(DOG_COUNT)
    ]
    tiles = [
        cv2.resize(frame[40:640, 190:1090], (540, 360), interpolation=cv2.INTER_AREA)
        for frame in frames
    ]
    rows = [
        np.hstack(tiles[start_index : start_index + COLUMN_COUNT])
        for start_index in range(0, DOG_COUNT, COLUMN_COUNT)
    ]
    write_image(arguments.image, np.vstack(rows), jpeg_quality=82)


if __name__ == "__main__":
    main()
