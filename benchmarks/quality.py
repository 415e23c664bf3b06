"""Scores the default settings on real, synthetically marked and simulated captures."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from runs import iter_labeled_images, run_workflow


def score_real_capture(captures: Path, directory: Path) -> None:
    run_workflow(directory, "wild_dataset", captures=captures / "captures.csv")
    reference = json.loads((captures / "squat/blobs.json").read_text())
    centers_by_frame, flags = reference["frames"], {"frames": 2, "hidden": 1}
    for kind, flag in flags.items():
        is_correct = [
            annotation["keypoints"][3 * names.index(name) + 2] == flag
            for image, annotation, names in iter_labeled_images(directory / "results/wild")
            for name in reference[kind].get(str(image["frame"]), [])
        ]
        print(
            f'real: {np.mean(is_correct):.3f} of the {len(is_correct)} under "{kind}" '
            f"have the flag {flag}"
        )
    errors = [
        np.hypot(*(np.reshape(annotation["keypoints"], (-1, 3))[names.index(name), :2] - center_px))
        for image, annotation, names in iter_labeled_images(directory / "results/wild")
        for name, center_px in centers_by_frame.get(str(image["frame"]), {}).items()
    ]
    median, percentile_95 = np.percentile(errors, [50, 95])
    print(
        f"real: {len(errors)} of {sum(map(len, centers_by_frame.values()))} centers labeled, "
        f"median {median:.2f} px, 95th percentile {percentile_95:.2f} px"
    )


def score_against_truth(scorer: Path, truth: Path, directory: Path, **config: object) -> None:
    run_workflow(directory, "clean_dataset", output={"image_format": "png"}, **config)
    scores = subprocess.check_output([sys.executable, scorer, truth, directory / "results/clean"])
    print(f"{directory.name}:", json.loads(scores)["mean"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the directory with data and tools")
    parser.add_argument("--output", type=Path, default=Path("results/quality"))
    arguments = parser.parse_args()
    data, scorer = arguments.shared / "data", arguments.shared / "tools/score.py"
    painted, simulated = arguments.output / "painted", arguments.output / "simulated"
    score_against_truth(scorer, data / "painted", painted, captures=data / "painted/captures.csv")
    score_against_truth(scorer, simulated / "results/simulated", simulated, simulator={"dogs": 6})
    score_real_capture(data / "real", arguments.output / "real")


if __name__ == "__main__":
    main()
