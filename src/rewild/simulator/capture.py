"""Writes a simulated trial's video, marker file, calibration and ground truth."""

from pathlib import Path

import numpy as np

from rewild.captures.calibration.toml import write_toml_camera
from rewild.captures.mocap.c3d_file import write_c3d
from rewild.io.atomic import write_atomically
from rewild.io.video import open_video_writer
from rewild.markers.footprints import compute_marker_radius_px
from rewild.simulator.render import MARKER_DIAMETER_MM
from rewild.simulator.scene import Scene
from rewild.simulator.sheet import TIME_OFFSET_S
from rewild.utils.arrays import Size
from rewild.utils.progress import log_progress

VIDEO_RATE = 30
MOCAP_RATE = 100


def write_capture(directory: Path, seed: int, frames: int, size: Size, **options: bool) -> None:
    """Write a trial of `frames` frames into `directory`. `options` are those of `Scene`."""
    scene = Scene(seed, size, **options)
    times_s = (np.arange(frames) - (frames - 1) / 2) / VIDEO_RATE
    sample_count = round((frames / VIDEO_RATE + 2 * TIME_OFFSET_S) * MOCAP_RATE)
    mocap_times_s = times_s[0] - TIME_OFFSET_S + np.arange(sample_count) / MOCAP_RATE
    mocap_positions_mm = np.array(
        [scene.compute_marker_positions(time_s) for time_s in mocap_times_s]
    )
    write_c3d(directory / "markers.c3d", list(scene.marker_names), MOCAP_RATE, mocap_positions_mm)
    write_toml_camera(directory / "calibration.toml", scene.camera)

    mattes, is_visible, distractor_masks = [], [], []
    with (
        open_video_writer(directory / "video.mp4", size, VIDEO_RATE) as write_marked,
        open_video_writer(directory / "truth/unmarked.mp4", size, VIDEO_RATE) as write_unmarked,
    ):
        for time_s in log_progress(times_s, frames):
            frame = scene.render_frame(time_s)
            write_marked(frame.marked)
            write_unmarked(frame.unmarked)
            mattes.append(frame.matte)
            distractor_masks.append(frame.distractor_mask)
            is_visible.append(frame.is_visible)

    points_mm = np.array([scene.compute_marker_positions(time_s) for time_s in times_s])
    xy, camera_points_mm = scene.camera.project(points_mm), scene.camera.to_camera_space(points_mm)
    radii_px = compute_marker_radius_px(
        camera_points_mm[..., 2], diameter_mm=MARKER_DIAMETER_MM, focal_px=scene.camera.focal_px
    )
    with write_atomically(directory / "truth/truth.npz") as temporary_path:
        np.savez_compressed(
            temporary_path,
            names=scene.marker_names,
            xy=xy,
            xyz=camera_points_mm,
            radius=np.median(radii_px),
            in_frame=scene.camera.is_in_image(xy),
            visible=np.array(is_visible) & scene.camera.is_in_image(xy),
            mattes=mattes,
            others=distractor_masks,
            masks=np.array(mattes) > 127,
        )
