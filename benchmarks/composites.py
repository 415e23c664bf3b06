"""Scores the wild frames of simulated dogs against ground truth: outline, distractors, leakage."""

import argparse
from pathlib import Path

import cv2
import numpy as np
from pycocotools import mask as rle
from runs import iter_labeled_images, run_workflow

from rewild.artifacts.paths import format_image_name, get_work_path
from rewild.imaging.color import to_uint8
from rewild.io.images import read_image
from rewild.io.video import read_frames
from rewild.quality.audit.probe import compute_auc, compute_held_out_scores
from rewild.quality.audit.samples import DECOY, LABEL, AuditSamples
from rewild.quality.audit.view_job import extract_patch
from rewild.simulator.capture import VIDEO_RATE
from rewild.simulator.scene import Scene

DOG_COUNT, FRAME_COUNT, IMAGE_SIZE = 12, 16, (1280, 720)


def composite_over(background: np.ndarray, subject: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Composite `subject`, which is premultiplied by `alpha`, over `background`."""
    return to_uint8(subject + (1 - alpha[..., None]) * background)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("results/composites"))
    parser.add_argument("--saturated", action="store_true", help="a lab in one saturated color")
    arguments = parser.parse_args()
    directory, saturated = arguments.output, arguments.saturated
    # Without shadow and harmonization, the background of each frame is known exactly.
    config = {
        "simulator": {"dogs": DOG_COUNT, "frames": FRAME_COUNT, "saturated": saturated},
        "output": {"image_format": "png"},
    }
    run_workflow(
        directory, "wild_dataset", "audit", wild={"shadow": False, "match": False}, **config
    )
    results = directory / "results"
    masks = {
        (image["sequence"], image["frame"]): annotation["segmentation"]
        for image, annotation, _ in iter_labeled_images(results / "wild")
    }
    outline_errors, distractor_fractions, ious, patches, kinds, folds = [], [], [], [], [], []
    for seed in range(DOG_COUNT):
        view, scene = f"walk_{seed}", Scene(seed, IMAGE_SIZE, handler=True, saturated=saturated)
        background = read_image(get_work_path(results, "background", view) / "0.jpg")
        samples = AuditSamples.load(get_work_path(results, "audit", view))
        unmarked_frames = read_frames(
            results / f"simulated/{view}/truth/unmarked.mp4", range(FRAME_COUNT)
        )
        for frame, unmarked in enumerate(unmarked_frames):
            if (view, frame) not in masks:
                continue
            rendered = scene.render_frame((frame - (FRAME_COUNT - 1) / 2) / VIDEO_RATE)
            alpha, mask = rendered.matte / np.float32(255), rle.decode(masks[view, frame]) > 0
            expected = composite_over(background, rendered.foreground, alpha)
            wild = read_image(results / "wild/images" / view / format_image_name(frame, "png"))
            true_mask = rendered.matte > 127
            band = (
                cv2.morphologyEx(true_mask.view(np.uint8), cv2.MORPH_GRADIENT, np.ones((7, 7))) > 0
            )
            pasted = np.where(mask[..., None], unmarked, background)
            outline_errors.append(
                [cv2.absdiff(image, expected)[band].mean() for image in (wild, pasted)]
            )
            distractor_fractions.append(rendered.distractor_mask[mask].mean())
            ious.append((mask & true_mask).sum() / (mask | true_mask).sum())
            never_marked = composite_over(background, alpha[..., None] * unmarked, alpha)
            is_selected = (samples.locations[:, 0] == frame) & np.isin(
                samples.kinds, [LABEL, DECOY]
            )
            patches += [
                [extract_patch(image, center_px, 1) for image in (wild, never_marked)]
                for center_px in samples.locations[is_selected, 1:]
            ]
            kinds += list(samples.kinds[is_selected])
            folds += list(samples.folds[is_selected])
    matte_error, binary = np.mean(outline_errors, axis=0)
    print(
        f"{len(distractor_fractions)} of {DOG_COUNT * FRAME_COUNT} frames kept; "
        f"mask IoU {np.mean(ious):.3f}"
    )
    print(
        f"Outline: {matte_error:.1f} gray levels from the truth, "
        f"against {binary:.1f} for a binary paste ({matte_error / binary:.2f})"
    )
    print(
        f"Handler and leash: {np.mean(distractor_fractions):.2%} of the mask, "
        f"{max(distractor_fractions):.1%} at worst"
    )
    is_label = np.array(kinds) == LABEL
    for name, probe_patches in zip(
        ("wild", "never marked"), np.swapaxes(patches, 0, 1), strict=True
    ):
        scores = compute_held_out_scores(probe_patches, is_label, np.array(folds))
        print(f"Labels against decoys, {name}: AUC {compute_auc(scores, is_label):.3f}")


if __name__ == "__main__":
    main()
