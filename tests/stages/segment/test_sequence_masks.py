import cv2
import numpy as np
import pytest
from mask_data import FUR_COLOR, create_soft_mask, render_block

from rewild.geometry.boxes import Box
from rewild.stages.segment.propagation import Frame
from rewild.stages.segment.sequence_masks import propagate_between_keyframes, segment_keyframes
from rewild.stages.segment.soft_mask import SoftMask


def segment_by_color(image, crop, markers):
    return SoftMask(crop, create_soft_mask((image[crop.slices] == FUR_COLOR).all(axis=2)).logits)


def test_segment_keyframes_expands_crop_and_drops_detached_component():
    image, subject = render_block(170)
    subject[80:95, 230:290] = True
    image[subject] = image[145:165, 170:200] = FUR_COLOR
    frame = Frame(image, np.array([[180.0, 80], [220, 120], [np.nan, np.nan]]), 0)

    ((_, box, mask),) = propagate_between_keyframes(
        segment_keyframes([frame], segment_by_color), segment_by_color, None
    )

    assert mask.sum() == subject.sum() and (mask == subject[box.slices]).all()


@pytest.mark.parametrize("size", [(6, 6), (60, 60)])
def test_propagate_between_keyframes_yields_masks_in_order(size):
    frames = []
    for index in range(5):
        image = cv2.rectangle(render_block(400)[0], (20 + 9 * index, 70, *size), FUR_COLOR, -1)
        frames.append(
            Frame(image, np.array([[21.0 + 9 * index, 71], [24 + 9 * index, 74]]), index / 30)
        )
    keyframe_masks = {
        index: mask
        for index, (_, mask) in zip(
            (0, 3, 4), segment_keyframes([frames[0], *frames[3:]], segment_by_color), strict=True
        )
    }

    masks = propagate_between_keyframes(
        [(frame, keyframe_masks.get(index)) for index, frame in enumerate(frames)],
        segment_by_color,
        None,
    )

    left_edges = [Box.from_mask(mask).translate_by(box.top_left).left for _, box, mask in masks]
    assert left_edges == [20, 29, 38, 47, 56]


def test_propagate_between_keyframes_segments_an_uncertain_frame():
    images = [render_block(170)[0] for _ in range(3)]
    for image, top in zip(images, (70, 90, 110), strict=True):
        image[top : top + 20, 230:270] = FUR_COLOR  # a tail, swinging where no marker is
    images[1][70:130, 230:270] = (250, 250, 250)  # blurred past recognition
    frames = [
        Frame(image, np.array([[180.0, 80], [220, 120]]), index)
        for index, image in enumerate(images)
    ]
    first, last = (mask for _, mask in segment_keyframes(frames[::2], segment_by_color))
    segmented_images = []

    def record_call(image, crop, markers):
        segmented_images.append(image)
        return segment_by_color(image, crop, markers)

    list(
        propagate_between_keyframes(
            zip(frames, (first, None, last), strict=True), record_call, None
        )
    )

    assert segmented_images and all(image is images[1] for image in segmented_images)
