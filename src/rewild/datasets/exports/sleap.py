"""Exports SLEAP labels, one file per split."""

from collections.abc import Mapping
from contextlib import chdir
from itertools import groupby
from pathlib import Path

import sleap_io

from rewild.datasets.exports.symlinks import create_relative_symlink
from rewild.datasets.pose_dataset import PoseDataset


def write_export(
    output_directory: Path, splits: Mapping[str, PoseDataset], dataset_directory: Path
) -> None:
    schema = splits["train"].schema
    skeleton = sleap_io.Skeleton(schema.names, edges=schema.skeleton, name="subject")
    for left, right in schema.flip_pairs:
        skeleton.add_symmetry(schema.names[left], schema.names[right])
    create_relative_symlink(output_directory / "images", dataset_directory / "images")
    with chdir(output_directory):  # the files store image paths relative to it
        for split, poses in splits.items():
            image_paths = [sample.path.relative_to(dataset_directory) for sample in poses.samples]
            frames = []
            for _, view_entries in groupby(enumerate(image_paths), lambda entry: entry[1].parent):
                sample_indices, files = zip(*view_entries, strict=True)
                video = sleap_io.Video.from_filename([file.as_posix() for file in files])
                for frame_index, sample_index in enumerate(sample_indices):
                    # An occluded keypoint is marked visible, or SLEAP would not train on it.
                    instance = sleap_io.Instance.from_numpy(
                        poses.keypoints_px[sample_index], skeleton
                    )
                    frames.append(sleap_io.LabeledFrame(video, frame_index, [instance]))
            sleap_io.save_slp(sleap_io.Labels(frames, skeletons=[skeleton]), f"{split}.slp")
