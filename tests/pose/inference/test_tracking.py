"""Tracking the subject through a video."""

from types import SimpleNamespace

import numpy as np

from rewild.pose.inference.tracking import track_subject


def test_track_subject_bisects_only_intervals_with_a_jump():
    lefts, detected_frames = [0, 2, 4, 6, 8, 10, 500, 502, 504, None, None], []

    def detect_boxes(frame):
        detected_frames.append(frame)
        return np.reshape([] if lefts[frame] is None else [lefts[frame], 0, 100, 100], (-1, 4))

    model = SimpleNamespace(predict_poses=lambda images, boxes: [box[0] for box in boxes])

    assert [left for _, left in track_subject(model, range(11), detect_boxes, 4)] == lefts
    assert sorted(detected_frames) == [0, 4, 5, 6, 8, 9, 10]
