"""Each job's arguments and input state. Too little leaves stale results; too much causes reruns."""

import sys
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from rewild.captures.corrections import (
    CORRECTIONS_FILE_NAME,
    read_corrections,
)
from rewild.captures.row_correction import RowCorrection
from rewild.captures.sheet_row import SheetRow
from rewild.config import SIMULATOR_CAPTURES, STAGE_BACKENDS, Settings
from rewild.datasets.settings import DatasetParameters
from rewild.datasets.splits.persistence import update_split_assignments
from rewild.errors import InputError
from rewild.io.file_digests import DigestCache
from rewild.io.image_encoding import ImageEncoding
from rewild.models.manifest import get_setting_stage
from rewild.stages.align.settings import AlignParameters
from rewild.stages.background.photos import list_photos
from rewild.stages.background.settings import BackgroundParameters
from rewild.stages.composite.settings import CompositeParameters
from rewild.stages.inpaint.settings import InpaintParameters
from rewild.stages.matte.settings import MatteParameters
from rewild.stages.project.settings import ProjectParameters
from rewild.stages.segment.settings import SegmentParameters
from rewild.workflow.jobs import Wildcards
from rewild.workflow.models import get_stage_backend, uses_torch
from rewild.workflow.photo_pools import PhotoPools
from rewild.workflow.user_files import (
    fingerprint_content,
    fingerprint_large_file,
    open_digest_cache,
)

JobDependencies = tuple[dict[str, Any], dict[str, Any]]
Parameters = TypeVar("Parameters")
# The config sections that affect every dataset, and those that affect only `wild`.
_LAB_SECTIONS = {
    "output",
    "splits",
    "markers",
    "keypoints",
    "calibration",
    "align",
    "frames",
    "inpaint",
    "segment",
}
_WILD_SECTIONS = {"matte", "background", "wild"}


class JobParameters:
    def __init__(
        self,
        settings: Settings,
        sheet: Path,
        rows: dict[str, SheetRow],
        results: Path,
        models: dict[str, dict[str, Any]],
    ) -> None:
        self.settings, self.rows, self.models = _reset_ignored_settings(settings), rows, models
        self._is_simulated = settings.captures == SIMULATOR_CAPTURES
        photos = self.settings.background.photos
        self.photos = Path(photos).expanduser() if photos else None
        if self.photos:
            list_photos(self.photos)  # raises for a missing or empty directory, for every target
        self._results, self._digests = results, open_digest_cache()
        self._corrections_file = read_corrections(sheet.with_name(CORRECTIONS_FILE_NAME))
        self._corrections = self._corrections_file.group_by_row()
        self._fingerprint_content = cache(fingerprint_content)  # rows share files
        self._fingerprint_large_file = cache(partial(fingerprint_large_file, digests=self._digests))

    def list_unused_corrections(self) -> list[str]:
        sheet_keys = {(row.sequence, row.camera) for row in self.rows.values()}
        return [" ".join(filter(None, key)) for key in self._corrections if key not in sheet_keys]

    def get_file_fingerprint(self, path: Path) -> str:
        """Return the fingerprint of a video or marker file that is in its jobs' fingerprints."""
        return self._fingerprint_large_file(path)[0]

    def get_dependencies(self, stage: str, wildcards: Wildcards) -> JobDependencies:
        """Return the job's arguments, and the state of its files by the name a dry run shows."""
        if "view" in wildcards:
            return self._get_row_dependencies(stage, self.rows[wildcards["view"]])
        settings = self.settings
        image_format = {"image_format": settings.output.image_format}
        match stage:
            case "check":
                _ = self._splits  # exits if a video is in two splits
                return {"names": settings.keypoints.names}, {}
            case "audit":
                return {}, self._get_cells("sequence", "camera")
            case "review":
                corrections = {CORRECTIONS_FILE_NAME: self._corrections_file.model_dump()}
                return image_format, self._get_cells("sequence", "camera") | corrections
            case "splits":
                # The job also records each sequence's and video's subject, to recognize a rename.
                paths = [] if self._is_simulated else [row.video for row in self.rows.values()]
                videos = [self._digests.get_sampled_digest(path) for path in paths]
                states = {"a subject's split": self._splits, "a video": sorted(set(videos))}
                return dict(settings.splits), states | self._get_cells("sequence", "subject")
            case "dataset":
                parameters = self._build_dataset_parameters(wildcards["dataset"])
                return {"parameters": parameters}, self._get_cells("sequence", "subject")
            case "preview":
                return image_format, {"the sheet": list(self.rows)}
            case "weights":
                model_stage = wildcards.get("stage")
                return {"stage": model_stage}, {
                    setting: request["version"]
                    for setting, request in self.models.items()
                    if get_setting_stage(setting) == model_stage
                }
            case "export":
                return {"name": wildcards["format"], "dataset": settings.exports.dataset}, {}
            case "simulate":
                arguments = settings.simulator.model_dump(exclude={"dogs"})
                return arguments | {"seed": int(wildcards["seed"])}, {}
            case "simulated_sheet":
                return {"dogs": settings.simulator.dogs}, {}
        raise KeyError(stage)

    def _get_row_dependencies(self, stage: str, row: SheetRow) -> JobDependencies:
        settings = self.settings
        encoding = ImageEncoding(**dict(settings.output))
        match stage:
            case "align":
                unit = None if settings.calibration.unit == "auto" else settings.calibration.unit
                align = _build_parameters(AlignParameters, settings.align, settings.markers, row)
                return {
                    "parameters": align,
                    "camera": row.camera,
                    "unit": unit,
                }, self._fingerprint_row_files(row)
            case "project":
                detects_markers = settings.align.method == "picture"
                return {"parameters": self._build_project_parameters(detects_markers)}, {}
            case "check_view":
                arguments, files = self._get_row_dependencies("align", row)
                project = self._build_project_parameters(detects_markers=False)
                return arguments | {"project_parameters": project}, files
            case "inpaint":
                inpaint = _build_parameters(InpaintParameters, settings.inpaint)
                return self._add_device(stage, parameters=inpaint), {}
            case "segment":
                segment = _build_parameters(SegmentParameters, settings.segment)
                correction = self._corrections.get((row.sequence, row.camera), RowCorrection())
                return self._add_device(stage, parameters=segment, correction=correction), {}
            case "matte":
                matte = _build_parameters(MatteParameters, settings.matte, settings.wild, row)
                return self._add_device(stage, parameters=matte), {}
            case "background":
                # Selected here and not by a rule, or every new row would rerun every background.
                names, fingerprints = self._select_photos(row)
                background = replace(
                    _build_parameters(
                        BackgroundParameters, settings.background, settings.wild, row
                    ),
                    photo_directory=self.photos,
                    photo_names=names,
                )
                states = {"background.photos": fingerprints}
                return self._add_device(stage, parameters=background), states
            case "composite":
                composite = _build_parameters(CompositeParameters, settings.wild)
                count = settings.background.count
                return {"parameters": composite, "encoding": encoding, "count": count}, {}
            case "frames":
                return {"encoding": encoding}, {}
            case "audit_view":
                return {"image_format": settings.output.image_format}, {}
            case "review_view":
                return {}, {}
        raise KeyError(stage)

    @cached_property
    def _splits(self) -> dict[str, str]:
        return resolve_splits(self.settings, self._results, self.rows, self._digests)

    @cached_property
    def _photo_pools(self) -> PhotoPools:
        """Lazy, so that too few photos stop only the targets that need backgrounds."""
        assert self.photos
        try:
            return PhotoPools(self.photos, set(self._splits.values()), self._digests)
        except InputError as error:
            sys.exit(str(error))

    def _select_photos(self, row: SheetRow) -> tuple[list[str], list[Any]]:
        """Return the names and the fingerprints of the row's photos."""
        if not self.photos:
            return [], []
        background = self.settings.background
        names = self._photo_pools.select_photos(
            self._splits[row.subject], row.sequence, background.seed, background.count
        )
        return names, [self._fingerprint_large_file(self.photos / name) for name in names]

    def _fingerprint_row_files(self, row: SheetRow) -> dict[str, Any]:
        if self._is_simulated:
            return {}
        return {
            "the video": self._fingerprint_large_file(row.video),
            "the marker file": self._fingerprint_large_file(row.markers),
            "the calibration": self._fingerprint_content(row.calibration),
        }

    def _build_project_parameters(self, detects_markers: bool) -> ProjectParameters:
        sections = self.settings.markers, self.settings.frames, self.settings.keypoints
        parameters = _build_parameters(ProjectParameters, *sections)
        return replace(parameters, detects_markers=detects_markers)

    def _get_cells(self, *columns: str) -> dict[str, Any]:
        cells = {view: [getattr(row, name) for name in columns] for view, row in self.rows.items()}
        return {"the sheet": cells}

    def _add_device(self, stage: str, **arguments: Any) -> dict[str, Any]:
        device = self.settings.device if uses_torch(self.settings, stage) else "cpu"
        return arguments | {"device": device}

    def _build_dataset_parameters(self, name: str) -> DatasetParameters:
        settings, is_wild = self.settings, name == "wild"
        sections = _LAB_SECTIONS | (_WILD_SECTIONS if is_wild else set())
        path_settings = {"model", "yolo", "photos"}  # a card holds no path of the user's
        return DatasetParameters(
            name,
            settings.output.image_format,
            settings.background.count if is_wild else 1,
            settings.keypoints.skeleton,
            settings.keypoints.flip_pairs,
            settings.model_dump(include=sections, exclude=dict.fromkeys(sections, path_settings)),
            [setting for setting in self.models if get_setting_stage(setting) in sections],
        )


def resolve_splits(
    settings: Settings, results: Path, rows: dict[str, SheetRow], digests: DigestCache
) -> dict[str, str]:
    """Return each subject's split. Exit on a conflict, as Snakemake would print a traceback."""
    try:
        return update_split_assignments(
            rows.values(), results, digests, **dict(settings.splits)
        ).splits
    except InputError as error:
        sys.exit(str(error))


def _build_parameters(parameter_class: type[Parameters], *sources: object) -> Parameters:
    """Fill each field from the config section or sheet row that has an attribute of its name."""
    values = {name: value for source in sources for name, value in vars(source).items()}
    names = parameter_class.__annotations__.keys() & values.keys()
    return parameter_class(**{name: values[name] for name in names})


def _reset_ignored_settings(settings: Settings) -> Settings:
    """Return `settings` with those that the selected methods ignore at their defaults."""
    ignored = {
        stage: get_stage_backend(settings, stage).ignored_settings for stage in STAGE_BACKENDS
    }
    ignored["output"] = () if settings.output.image_format == "jpg" else ("jpeg_quality",)
    sections = {}
    for name, keys in ignored.items():
        section = getattr(settings, name)
        defaults = {key: type(section).model_fields[key].default for key in keys}
        sections[name] = section.model_copy(update=defaults)
    return settings.model_copy(update=sections)
