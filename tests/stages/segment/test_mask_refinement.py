import numpy as np
from mask_data import create_soft_mask, render_block

from rewild.geometry.boxes import Box
from rewild.stages.segment.mask_refinement import (
    find_distractors,
    refine_mask_edges,
    suppress_distractors,
    suppress_new_regions,
)
from rewild.stages.segment.soft_mask import SoftMask


def test_suppress_distractors_removes_handler_and_keeps_head():
    logits = np.full((200, 400), -5, np.float32)
    logits[90:150, 100:300] = 6
    logits[:90, 180:220] = 1
    markers = np.array([[120.0, 88], [200, 88], [120, 140], [200, 140], [280, 100], [280, 140]])
    logits[100:130, 300:350] = 1.7

    distractors = find_distractors(logits)
    refined = (
        suppress_distractors(SoftMask(Box(0, 0, 400, 200), logits), markers, distractors).logits > 0
    )

    assert not refined[:80].any() and refined[100:130, 100:350].all()
    assert not find_distractors(logits[::-1].copy()).any()


def test_refine_mask_edges_corrects_a_one_pixel_offset():
    image, block = render_block(170)

    actual = refine_mask_edges(create_soft_mask(np.roll(block, 1, axis=1)), image)

    assert (actual == block)[80:120].all()


def test_suppress_new_regions_removes_only_unsupported_uncertain_regions():
    previous_mask, logits = np.zeros((200, 200), bool), np.full((200, 200), -8, np.float32)
    previous_mask[100:150, 20:180] = True
    logits[96:150, 20:180] = logits[20:100, 80:110] = logits[150:190, 30:40] = 1.2
    logits[20:100, 150:160] = 6

    mask = suppress_new_regions(
        SoftMask(Box(0, 0, 200, 200), logits), previous_mask, np.array([[35.0, 180]])
    )

    body, handler, leg_with_marker, confident_tail = (
        mask.logits[[97, 50, 182, 50], [50, 95, 35, 155]] > 0
    )
    assert body and leg_with_marker and confident_tail and not handler
