from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
from mask_data import create_soft_mask, render_block

from rewild.geometry.boxes import Box
from rewild.stages.segment.sam_prompts import predict_subject_mask


def test_predict_subject_mask_prefers_body_to_markers_and_background():
    image, body = render_block(170)
    markers = np.array([[175.0, 75], [225, 75], [175, 125], [225, 125]])
    marker_pixels = np.zeros_like(body)
    marker_pixels[markers[:, 1].astype(int), markers[:, 0].astype(int)] = True
    candidates = np.array(
        [create_soft_mask(mask).logits for mask in (marker_pixels, body, np.ones_like(body))]
    )
    sam = SimpleNamespace(
        set_image=lambda _: None, predict_masks=lambda *_: (candidates, np.array([0.7, 0.4, 0.7]))
    )

    assert (
        (predict_subject_mask(sam, image, Box(0, 0, 400, 200), markers).logits > 0) == body
    ).all()


def test_predict_subject_mask_ignores_specks_in_the_box_prompt():
    image, body = render_block(170)
    markers = np.array([[175.0, 75], [225, 75], [175, 125], [225, 125]])

    def get_box_prompt(logits):
        predict_masks = Mock(return_value=(logits[None], np.ones(1)))
        predict_subject_mask(
            SimpleNamespace(set_image=Mock(), predict_masks=predict_masks),
            image,
            Box(0, 0, 400, 200),
            markers,
        )
        return predict_masks.call_args.args[1].box_corners.tolist()

    with_speck = create_soft_mask(body).logits
    with_speck[20:22, 60] = 0.1

    assert get_box_prompt(with_speck) == get_box_prompt(create_soft_mask(body).logits)
