"""The job of the rule `pose_report`: an experiment's HTML report and its CSV tables."""

import base64
import csv
import io
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import jinja2
import numpy as np
from matplotlib.figure import Figure

from rewild.artifacts.paths import get_model_path, get_scores_path
from rewild.datasets.pose_dataset import PoseDataset
from rewild.datasets.sources import read_dataset_source
from rewild.imaging.drawing import draw_dots, draw_text
from rewild.io.atomic import write_atomically
from rewild.io.images import read_image
from rewild.io.tables import write_csv
from rewild.keypoints.palette import DOGS_PALETTE, get_keypoint_colors
from rewild.keypoints.schema import KeypointSchema
from rewild.pose.data.crop_transform import CropTransform
from rewild.pose.evaluation.bootstrap import bootstrap_mean_intervals
from rewild.pose.evaluation.scores_file import ModelScores
from rewild.pose.evaluation.settings import KeypointMapSources, ReportParameters
from rewild.pose.networks.architectures import ARCHITECTURES
from rewild.runner.process import print_status
from rewild.utils.arrays import Image

_TableRow = dict[str, object]
_MAP_PANEL_SIZE = (640, 520)


class _ScoreSummary(NamedTuple):
    test_title: str
    keypoint: str | None  # None for the mean over keypoints
    statistics: dict[str, float | None]  # by column: "MPJPE", "MPJPE low", "MPJPE high", ...


def run(
    parameters: ReportParameters, results: Path, page: Path, scores: Path, keypoints: Path
) -> None:
    task, map_sources = parameters.task, parameters.map_sources
    variant_column = "start" if task == "finetune" else "trained_on"
    run_names_by_group = defaultdict(list)  # the runs of a group differ only in their seed
    for reported in parameters.runs:
        run_names_by_group[reported.architecture, reported.variant].append(reported.name)

    groups, overall_rows, keypoint_rows = list[_TableRow](), list[_TableRow](), list[_TableRow]()
    for (architecture, variant), names in run_names_by_group.items():
        seed_scores = [ModelScores.load(get_scores_path(results, task, name)) for name in names]
        metadata = seed_scores[0].metadata
        group = {"model": ARCHITECTURES[architecture].title, variant_column: variant}
        model_columns = {
            "weights": metadata.weights,
            "seeds": len(names),
            "parameters": metadata.parameter_count,
            "ms": round(metadata.latency_ms, 1),
        }
        for test_title, keypoint, statistics in _summarize_scores(seed_scores):
            row = {**group, "tested_on": test_title}
            if keypoint:
                keypoint_rows.append({**row, "keypoint": keypoint, **statistics})
            else:
                overall_rows.append({**row, **model_columns, **statistics})
        curves = [get_model_path(results, task, name).with_name("curves.csv") for name in names]
        examples_url = _to_data_url(seed_scores[0].examples_jpeg)
        groups.append({**group, "examples": examples_url, "curves": _plot_loss_curves(curves)})

    write_csv(scores, overall_rows)
    write_csv(keypoints, keypoint_rows)
    template = jinja2.Template(Path(__file__).with_name("report.html").read_text(), autoescape=True)
    html = template.render(
        task=task,
        column=variant_column,
        metrics=[key.removesuffix(" low") for key in overall_rows[0] if key.endswith(" low")],
        overall=overall_rows,
        per_keypoint=keypoint_rows,
        groups=groups,
        hardware=metadata.hardware,
        markers=map_sources and map_sources.animal3d.keypoint_map,
        map_image=map_sources and _draw_keypoint_map(results, map_sources),
    )
    with write_atomically(page) as temporary_path:
        temporary_path.write_text(html, "utf-8")
    print_status(f"The report is {page}.")


def _summarize_scores(seed_scores: list[ModelScores]) -> Iterator[_ScoreSummary]:
    """Per test set, yield the mean over keypoints and then each one. Seeds are averaged first."""
    metadata = seed_scores[0].metadata
    for title, subjects in metadata.subjects.items():
        intervals = {
            metric: bootstrap_mean_intervals(
                np.mean([seed.scores[title][metric] for seed in seed_scores], 0), subjects
            )
            for metric in seed_scores[0].scores[title]
        }
        for index, keypoint in enumerate([None, *metadata.keypoint_names]):
            statistics = {
                metric + suffix: None if np.isnan(value) else round(float(value), 2)
                for metric, table in intervals.items()
                for suffix, value in zip(("", " low", " high"), table[index], strict=True)
            }
            if any(value is not None for value in statistics.values()):
                yield _ScoreSummary(title, keypoint, statistics)


def _plot_loss_curves(paths: list[Path]) -> str:
    figure = Figure((6, 2.4), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "epoch", "ylabel": "loss", "yscale": "log"})
    for path in paths:
        epochs = list(csv.DictReader(path.read_text().splitlines()))
        for color_index, column in enumerate(list(epochs[0])[1:]):
            losses = [float(epoch[column]) for epoch in epochs]
            label = column.removesuffix("_loss") if path == paths[0] else None
            axes.plot(range(1, len(losses) + 1), losses, f"C{color_index}.-", ms=3, label=label)
    axes.legend()
    figure.savefig(buffer := io.BytesIO(), format="jpg")
    return _to_data_url(buffer.getvalue())


def _draw_keypoint_map(results: Path, sources: KeypointMapSources) -> str:
    """Draw an image of the study beside one of Animal3D, with each pair's number on both."""
    names = list(sources.animal3d.keypoint_map.values())
    panels = [
        _draw_numbered_keypoints(read_dataset_source(source, results), names)
        for source in (sources.study, sources.animal3d)
    ]
    return _to_data_url(cv2.imencode(".jpg", np.hstack(panels))[1].tobytes())


def _draw_numbered_keypoints(dataset: PoseDataset, names: list[str]) -> Image:
    """Use the image with the most of `names` labeled; the widest box, a side view, breaks ties."""
    all_colors = get_keypoint_colors(dataset.schema, DOGS_PALETTE)
    colors = [all_colors[index] for index in dataset.schema.find_indices(names)]
    dataset = dataset.with_schema(KeypointSchema(names, [], []))
    label_counts = (dataset.visibility_flags > 0).sum(axis=1)
    aspect_ratios = dataset.boxes[:, 2] / dataset.boxes[:, 3]
    best_index = np.argmax(label_counts + np.tanh(aspect_ratios / 9))
    transform = CropTransform.from_box(dataset.boxes[best_index], _MAP_PANEL_SIZE, margin=1.1)
    panel = transform.crop_image(read_image(dataset.samples[best_index].path))
    for index, point in enumerate(transform.to_crop_coordinates(dataset.keypoints_px[best_index])):
        if np.isfinite(point).all():
            draw_dots(panel, point[None], 5, colors[index])
            draw_text(panel, str(index + 1), np.add(point, [7, 4]).astype(int).tolist())
    return panel


def _to_data_url(jpeg: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()
