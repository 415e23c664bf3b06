"""The dataset card, which records how a dataset was made. It holds no path of the user's."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rewild import __version__
from rewild.artifacts.dataset_summary import SkippedRow
from rewild.artifacts.paths import get_work_path
from rewild.captures.sheet_row import SheetRow
from rewild.datasets.coco import FORMAT_VERSION
from rewild.datasets.settings import DatasetParameters
from rewild.markers.patch_inpainter import INPAINTER_WEIGHTS_PATH
from rewild.models.manifest import ModelManifest, get_setting_stage
from rewild.utils.hashing import compute_sha256


def build_card(
    results: Path,
    rows: list[SheetRow],
    skipped_rows: list[SkippedRow],
    subject_splits: Mapping[str, str],
    parameters: DatasetParameters,
) -> dict[str, Any]:
    def describe_sequence(row: SheetRow) -> dict[str, Any]:
        split = subject_splits[row.subject]
        entry = {"sequence": row.sequence, "subject": row.subject, "split": split}
        entry |= json.loads(get_work_path(results, "inputs", row.view).read_text())
        if parameters.name == "wild":
            provenance = get_work_path(results, "origin", row.view)
            entry["backgrounds"] = json.loads(provenance.read_text())
        return entry

    sections = parameters.card_settings
    return {
        "dataset": parameters.name,
        "format_version": FORMAT_VERSION,
        "rewild_version": __version__,
        "methods": {
            name: values["method"] for name, values in sections.items() if "method" in values
        },
        "weights": _list_attributions(results, parameters.model_settings),
        "settings": sections,
        "sequences": [describe_sequence(row) for row in rows],
        "skipped_rows": [asdict(row) for row in skipped_rows],
    }


def _list_attributions(results: Path, model_settings: list[str]) -> dict[str, Any]:
    attributions = {}
    for setting in model_settings:
        manifest = ModelManifest.load(get_work_path(results, "weights", get_setting_stage(setting)))
        attributions[setting] = manifest.get_attribution(setting)
    if "inpaint.model" not in attributions:
        attributions["inpaint.model"] = {
            "name": "patch_net",
            "revision": f"sha256:{compute_sha256(INPAINTER_WEIGHTS_PATH)}",
            "licence": "part of rewild",
        }
    return attributions
