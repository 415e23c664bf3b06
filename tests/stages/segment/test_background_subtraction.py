from mask_data import FUR_COLOR, create_soft_mask, render_block

from rewild.stages.segment.background_subtraction import build_clean_plate, fuse_with_clean_plate


def build_block_plate(block_positions, pans=(0,) * 9):
    views = (render_block(x, pan) for x, pan in zip(block_positions, pans, strict=False))
    return build_clean_plate([(image, create_soft_mask(mask)) for image, mask in views])


def test_build_clean_plate_recovers_the_background():
    plate = build_block_plate(range(0, 340, 40))

    assert plate.is_valid.all()
    assert (plate.image == render_block(400)[0]).all()


def test_build_clean_plate_is_invalid_behind_a_static_subject():
    assert not build_block_plate([170] * 9).is_valid[70:130, 170:230].any()


def test_build_clean_plate_returns_none_for_a_moving_camera():
    assert build_block_plate(range(0, 340, 40), pans=range(0, 90, 10)) is None


def test_fuse_with_clean_plate_corrects_mask_without_adding_shadow_or_distractor():
    image, body = render_block(170)
    image[130:150, 170:230] //= 2  # shadow
    image[:, 230:260] = (40, 40, 160)  # handler
    image[90:100, 145:170] = FUR_COLOR  # tail
    prediction = create_soft_mask(body)
    prediction.logits[50:70, 180:220] = 1

    fused = (
        fuse_with_clean_plate(prediction, image, build_block_plate(range(0, 340, 40))).logits > 0
    )

    assert fused[92:98, 148:170].all() and fused[body].all()
    assert not fused[50:68].any() and not fused[132:].any() and not fused[:, 232:].any()
