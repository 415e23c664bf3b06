"""Small labeled sets, straight from the simulator."""

import json
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from rewild.datasets import coco
from rewild.datasets.coco_reader import read_coco
from rewild.geometry.boxes import Box
from rewild.io.images import write_image
from rewild.keypoints import animal3d
from rewild.keypoints.names import find_flip_pairs
from rewild.simulator.scene import Scene

SIZE = (480, 272)
NAMES = list(Scene.marker_names)


@cache
def render_samples(seed, frames):
    """Per frame: the unmarked image, the dog's box, its markers in the world, and the camera."""
    scene, samples = Scene(seed, SIZE), []
    for time_s in np.linspace(-0.3, 0.3, frames):
        rendered = scene.render_frame(time_s)
        box = Box.from_mask(rendered.matte > 127)
        samples.append(
            (
                rendered.unmarked,
                [*box[:2], *box.size],
                scene.compute_marker_positions(time_s),
                scene.camera,
            )
        )
    return samples


def write_set(path, keypoints_by_seed, frames=2, categories=None):
    """Write a COCO file and its images, with the named keypoints of each simulated dog."""
    images, annotations = [], []
    categories = [
        coco.build_category(seed + 1, names, [(0, 1)], find_flip_pairs(names))
        for seed, names in (categories or keypoints_by_seed).items()
    ]
    for seed, names in keypoints_by_seed.items():
        for frame, (image, box, markers, camera) in enumerate(render_samples(seed, frames)):
            name, number = f"images/walk.{seed}/{frame:06d}.jpg", len(images) + 1
            write_image(path.parents[1] / name, image)
            image = {"id": number, "file_name": name, "width": SIZE[0], "height": SIZE[1]}
            image |= {"sequence": f"walk_{seed}", "subject": f"dog_{seed}", "frame": frame}
            images.append(image | {"camera": coco.encode_camera(camera, np.zeros(4))})
            points = markers[[NAMES.index(name) for name in names]]
            points[frame + 1] = np.nan  # one marker is missing
            is_visible = np.array([name[0] != "l" for name in names])
            annotation = coco.encode_keypoints(
                camera.project(points), is_visible, camera.to_camera_space(points)
            )
            annotation |= {"id": number, "image_id": number, "category_id": seed + 1, "bbox": box}
            annotations.append(annotation | {"area": 1, "iscrowd": 0})
    coco.write_coco(path, "test", categories=categories, images=images, annotations=annotations)
    return read_coco(path, path.parents[1])


def write_animal3d(directory, seeds=(0, 1), frames=5):
    """In meters and with y up, so that its reader has to rotate the poses."""
    entries = []
    marker_indices = [
        NAMES.index(animal3d.KEYPOINT_TO_DOG_MARKER.get(name, "poll"))
        for name in animal3d.KEYPOINT_NAMES
    ]
    for seed in seeds:
        for frame, (image, box, markers, camera) in enumerate(render_samples(seed, frames)):
            write_image(directory / (name := f"images/{seed}_{frame}.jpg"), image)
            points = camera.to_camera_space(markers[marker_indices])
            entry = {"img_path": name, "width": SIZE[0], "height": SIZE[1], "bbox": box}
            entry["keypoint_2d"] = np.c_[
                camera.project(markers[marker_indices]), np.ones(26)
            ].tolist()
            entry["keypoint_3d"] = ((points - points[7]) * [1e-3, -1e-3, -1e-3]).tolist()
            entries.append(entry)
    for name, part in (("train", entries[1:]), ("test", entries[:1])):
        (directory / f"{name}.json").write_text(json.dumps({"data": part}))


def rotate_camera(camera, angle):
    """About the world's vertical axis."""
    return replace(camera, rotation=camera.rotation @ cv2.Rodrigues(np.array([0, 0, angle]))[0])


def write_leg_model(path):
    """A thigh of 0.4 m that is free, and a shank on a hinge."""
    opensim = pytest.importorskip("opensim")
    opensim.Logger.removeFileSink()
    model, zero = opensim.Model(), opensim.Vec3(0)
    thigh, shank = (opensim.Body(name, 1, zero, opensim.Inertia(1)) for name in ("thigh", "shank"))
    knee = opensim.PinJoint("knee", thigh, opensim.Vec3(0, -0.4, 0), zero, shank, zero, zero)
    knee.updCoordinate().setName("knee_angle")
    for body in (thigh, shank):
        model.addBody(body)
    for joint in (opensim.FreeJoint("hip", model.getGround(), thigh), knee):
        model.addJoint(joint)
    for name, (body, location) in LEG_MARKERS.items():
        model.addMarker(opensim.Marker(name, (thigh, shank)[body], opensim.Vec3(*location)))
    model.finalizeConnections()
    model.printToXML(str(path))


LEG_MARKERS = {
    "sacrum": (0, (0, 0, 0)),
    "l_stifle": (0, (0, -0.3, 0.1)),
    "r_stifle": (0, (0.1, -0.3, -0.1)),
    "l_hock": (1, (0, -0.2, 0.05)),
    "l_meta_tars": (1, (0.1, -0.4, 0)),
}
