"""Reading COCO and Animal3D files as pose datasets."""

import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pose_data import NAMES, render_samples, write_animal3d, write_set

from rewild.datasets.animal3d import read_animal3d
from rewild.datasets.coco_reader import read_coco
from rewild.errors import InputError
from rewild.keypoints.animal3d import KEYPOINT_TO_DOG_MARKER
from rewild.keypoints.schema import KeypointSchema


def test_read_coco_merges_categories_by_keypoint_name(tmp_path):
    poses = write_set(tmp_path / "a/train.json", {0: NAMES[:5], 1: NAMES[8:2:-1]})
    *_, markers, camera = render_samples(1, 2)[0]

    assert sorted(poses.schema.names) == sorted(NAMES[:9])
    assert (poses.visibility_flags > 0).sum(axis=1).tolist() == [4, 4, 5, 5]
    index = poses.schema.names.index(NAMES[3])
    assert_allclose(poses.points_mm[2, index], camera.to_camera_space(markers[3]), atol=1e-3)
    assert np.isnan(poses.keypoints_px[2, 0]).all() and np.isnan(poses.points_mm[0, 1]).all()


def test_read_coco_skips_crowds_and_rejects_invalid_files(tmp_path):
    annotation = {
        "image_id": 7,
        "category_id": 1,
        "bbox": [1, 2, 3, 4],
        "keypoints": [5, 6, 2, 0, 0, 0],
    }
    content = {
        "categories": [{"id": 1, "keypoints": ["left_eye", "right_eye"], "skeleton": [[1.0, 2]]}],
        "images": [{"id": 7, "file_name": "a.jpg", "width": 9, "height": 9}],
        "annotations": [
            annotation | {"id": 1},
            annotation | {"id": 2, "iscrowd": 1},
            annotation | {"id": 3, "keypoints": [0] * 6},
        ],
    }
    (path := tmp_path / "coco.json").write_text("\ufeff" + json.dumps(content))

    poses = read_coco(path, tmp_path)

    assert poses.schema == KeypointSchema(["left_eye", "right_eye"], [(0, 1)], [(0, 1)])
    assert_allclose(poses.keypoints_px, [[[5, 6], [np.nan, np.nan]]])
    for overrides, message in (
        ({"categories": []}, "is not a COCO keypoints file"),
        ({"images": []}, "is not a COCO keypoints file"),
        ({"info": {"format_version": 2}}, "is from a later rewild"),
    ):
        path.write_text(json.dumps(content | overrides))
        with pytest.raises(InputError, match=f"coco.json {message}"):
            read_coco(path, tmp_path)


def test_read_animal3d_splits_80_20_and_matches_image_axes(tmp_path):
    write_animal3d(tmp_path)

    train, val, test = (
        read_animal3d(tmp_path, s, KEYPOINT_TO_DOG_MARKER) for s in ("train", "val", "test")
    )

    assert (len(train) + len(val), len(test)) == (8, 2)
    assert len({sample.path for part in (train, val, test) for sample in part.samples}) == 10
    seed, frame = map(int, test.samples[0].path.stem.split("_"))
    *_, markers, camera = render_samples(seed, 5)[frame]
    true = camera.to_camera_space(markers[[NAMES.index("l_hock"), NAMES.index("withers")]])
    read = test.with_schema(replace(test.schema, names=["l_hock", "withers"])).points_mm[0]
    assert_allclose(read[0] - read[1], true[0] - true[1], atol=0.01)
