"""Composites the subject over its backgrounds."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import cv2
import numpy as np

from rewild.artifacts.labels import FrameLabels
from rewild.artifacts.mattes import MattedFrame
from rewild.stages.composite.harmonization import HarmonizedBackground
from rewild.stages.composite.settings import CompositeParameters
from rewild.stages.composite.shadow import cast_shadow
from rewild.utils.arrays import Image


def composite_frames(
    clean_frames: Iterable[Image],
    labels: FrameLabels,
    matted: Iterable[MattedFrame],
    backgrounds: Sequence[Image],
    parameters: CompositeParameters,
) -> Iterator[Image]:
    """Yield one BGR image per frame and background; the background varies fastest.

    `clean_frames` are the frames of `matted` without markers. They are modified in place.
    `backgrounds` have the same size.
    """
    renderers: list[Callable[[], Image]] = []
    for image, frame in zip(clean_frames, matted, strict=True):
        renderers = renderers or [
            HarmonizedBackground(background, image, np.random.default_rng(index)).render_frame
            if parameters.match
            else background.copy
            for index, background in enumerate(backgrounds)
        ]
        layers = [
            (
                matte.box.slices,
                matte.foreground.paste_into(image[matte.box.slices]),
                matte.alpha / np.float32(255),
            )
            for matte in frame.mattes
        ]
        points_mm = labels.points_mm[np.searchsorted(labels.frame_indices, frame.frame_index)]
        for render_background in renderers:
            composite = render_background()
            if parameters.shadow:
                cast_shadow(composite, labels.camera, labels.floor_plane, points_mm)
            for region, foreground, alpha in layers:
                composite[region] = cv2.blendLinear(foreground, composite[region], alpha, 1 - alpha)
            yield composite
