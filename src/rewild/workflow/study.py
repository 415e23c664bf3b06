"""The settings and the sheet of one run, and what the rules ask of them."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any

from rewild.artifacts.dataset_summary import SkippedRow
from rewild.captures.corrections import CORRECTIONS_FILE_NAME
from rewild.captures.sheet import RowError, parse_rows, read_sheet_with_errors
from rewild.captures.sheet_row import FILE_COLUMNS
from rewild.config import SIMULATOR_CAPTURES, STAGE_BACKENDS, load_settings
from rewild.errors import format_quoted
from rewild.models.backends import ResourceCost
from rewild.models.weights_directory import (
    MODEL_PATHS_ENV_VAR,
    WEIGHTS_DIRECTORY_ENV_VAR,
    get_weights_directory,
)
from rewild.runner.job_files import JobSpec
from rewild.runner.row_errors import strip_directories
from rewild.simulator.sheet import build_sheet_row
from rewild.workflow import resources
from rewild.workflow.experiments import Experiments
from rewild.workflow.job_parameters import JobDependencies, JobParameters
from rewild.workflow.jobs import StageJob, Wildcards
from rewild.workflow.machine import Machine
from rewild.workflow.models import get_required_models, get_stage_backend, uses_torch
from rewild.workflow.summary import SKIP_HINT
from rewild.workflow.user_files import find_file_errors

_POSE_STAGES = ("train", "evaluate", "triangulate")
_ALL_ROWS_STAGES = ("dataset", "preview", "review", "audit")


class Study:
    def __init__(self, config: Mapping[str, Any], machine: Machine) -> None:
        self.settings, self.machine = load_settings(config), machine
        self.results = Path(self.settings.results).expanduser()
        self.skips_row_errors = self.settings.on_row_error == "skip"
        self.is_simulated = self.settings.captures == SIMULATOR_CAPTURES
        if self.is_simulated:
            self.sheet = self.results / "simulated/captures.csv"
            records = map(build_sheet_row, range(self.settings.simulator.dogs))
            parsed_sheet = parse_rows(self.sheet, enumerate(records, 2))
        else:
            self.sheet = Path(self.settings.captures).expanduser()
            parsed_sheet = read_sheet_with_errors(self.sheet)
        self._parsed_sheet = parsed_sheet
        self.rows = {row.view: row for row in parsed_sheet.rows}
        self.models = get_required_models(self.settings)
        self.experiments = Experiments(self.settings, self.results, self.rows)
        self._parameters = JobParameters(
            self.settings, self.sheet, self.rows, self.results, self.models
        )

    def print_warnings(self) -> None:
        if unused := self._parameters.list_unused_corrections():
            print(
                f"{CORRECTIONS_FILE_NAME} names {format_quoted(unused)}, which no row of the sheet "
                "is.",
                file=sys.stderr,
            )

    def validate_inputs(self, wildcards: Wildcards) -> list[str]:
        """For a rule's input: ends the run before any job if a row or a file is plainly unusable.

        `check` does without it, so as to report these errors together with all that it finds.
        """
        if self.machine.should_check_files:
            errors = [] if self.skips_row_errors and self._usable_views else self._row_errors
            hint = [SKIP_HINT] if errors and self._usable_views else []
            if messages := [*map(str, errors), *self._parsed_sheet.conflicts, *hint]:
                sys.exit("\n".join(messages))
        return []

    def expand_rows(self, pattern: object) -> Callable[[Wildcards], list[str]]:
        """For a rule's input: the path `pattern` for each row that is not skipped at the start."""

        def list_paths(wildcards: Wildcards) -> list[str]:
            self.validate_inputs(wildcards)
            fields = dict(wildcards.items())
            return [str(pattern).format(**fields, view=view) for view in self._usable_views]

        return list_paths

    def get_simulated_inputs(self, *names: str) -> Callable[[Wildcards], list[str]] | list[str]:
        """For a rule's input: "sheet" or columns of the job's row, if the simulator makes them.

        A lab's own files are tracked by their job's record instead, which lets them move.
        """
        if not self.is_simulated:
            return []
        return lambda wildcards: list(self._get_paths(names, wildcards).values())

    def build_job(self, stage: str, *path_names: str) -> StageJob:
        """For a rule's param. `path_names` are "sheet", "results" or columns of the job's row."""
        get_context = partial(self._get_context, stage, path_names)
        return StageJob(
            stage, self.machine.python, self.results, self._get_dependencies, get_context
        )

    def get_gpu_count(self, stage: str) -> int:
        return int(self._uses_torch(stage) and self.settings.device != "cpu")

    def get_thread_count(self, stage: str) -> Callable[[Wildcards], int]:
        """Large models run one at a time. Small ones share the cores that a short sheet leaves."""

        def get_thread_count(wildcards: Wildcards) -> int:
            if self._uses_torch(stage) or stage == "audit":
                return self.machine.cores
            return 1 if self.machine.is_cluster else max(self.machine.cores // len(self.rows), 1)

        return get_thread_count

    def request_memory(self, stage: str) -> Callable[..., int]:
        def get_memory_mb(wildcards: Wildcards, attempt: int) -> int:
            frame_count, megapixels = self._measure_video(wildcards)
            row = self.rows.get(wildcards.get("view") or "")
            has_file = row is not None and self.machine.is_cluster and row.markers.is_file()
            marker_file_mb = row.markers.stat().st_size / 1e6 if row and has_file else 0
            cost = self._get_cost(stage)
            return resources.estimate_memory_mb(
                cost, megapixels, attempt, frame_count, marker_file_mb
            )

        return get_memory_mb

    def request_runtime(self, stage: str) -> Callable[..., int]:
        return lambda wildcards, attempt: resources.estimate_runtime_minutes(
            self._get_cost(stage),
            *self._measure_video(wildcards),
            bool(self.get_gpu_count(stage)),
            attempt,
        )

    def estimate_work(self, stage: str) -> float:
        cost = self._get_cost(stage) if stage in (*STAGE_BACKENDS, *resources.JOB_COSTS) else None
        return resources.estimate_work(cost or ResourceCost(0), self._uses_torch(stage))

    def get_conda_environment(self, stage: str) -> str:
        """Return the environment file of the stage's method, relative to the rules."""
        if stage == "weights":
            extras = {model["kind_name"] for model in self.models.values()} - {"sam2_onnx"}
            return "../envs/weights_all.yaml" if extras else "../envs/weights.yaml"
        return f"../envs/{stage if self._uses_torch(stage) else 'light'}.yaml"

    @cached_property
    def _file_errors(self) -> dict[str, list[RowError]]:
        rows = {} if self.is_simulated else self.rows
        return {view: errors for view, row in rows.items() if (errors := find_file_errors(row))}

    @cached_property
    def _row_errors(self) -> list[RowError]:
        return [*self._parsed_sheet.row_errors, *chain(*self._file_errors.values())]

    @cached_property
    def _usable_views(self) -> list[str]:
        """A row with an unreadable file gets no job, so its work survives an unmounted drive."""
        return [view for view in self.rows if view not in self._file_errors]

    def _get_dependencies(self, stage: str, wildcards: Wildcards) -> JobDependencies:
        source = self.experiments if stage in Experiments.STAGES else self._parameters
        settings, file_states = source.get_dependencies(stage, wildcards)
        if stage in _ALL_ROWS_STAGES and (skipped_rows := self._describe_skipped_rows()):
            file_states = file_states | {"the skipped rows": list(map(str, skipped_rows))}
        return settings, file_states

    def _describe_skipped_rows(self) -> list[SkippedRow]:
        def describe_error(error: RowError, paths: Iterable[Path] = ()) -> SkippedRow:
            reason = strip_directories(error.message, paths)
            return SkippedRow(error.sequence, error.camera, reason)

        return [describe_error(error) for error in self._parsed_sheet.row_errors] + [
            describe_error(errors[0], [getattr(self.rows[view], column) for column in FILE_COLUMNS])
            for view, errors in self._file_errors.items()
        ]

    def _uses_torch(self, stage: str) -> bool:
        return (
            uses_torch(self.settings, stage) if stage in STAGE_BACKENDS else stage in _POSE_STAGES
        )

    def _get_cost(self, stage: str) -> ResourceCost:
        if stage not in STAGE_BACKENDS:
            return resources.JOB_COSTS[stage]
        backend = get_stage_backend(self.settings, stage)
        if self._uses_torch(stage) and not backend.uses_torch:  # YOLO beside an ONNX segmenter
            return STAGE_BACKENDS["segment"]["sam2"].cost
        return backend.cost

    def _measure_video(self, wildcards: Wildcards) -> tuple[int, float]:
        """Return the frame count and the megapixels. The video is opened only for a cluster."""
        if self.is_simulated or not self.machine.is_cluster or not wildcards.get("view"):
            return self.settings.simulator.frames, self.settings.simulator.width**2 * 9 / 16e6
        return resources.measure_video(self.rows[wildcards["view"]].video)

    def _get_context(self, stage: str, names: tuple[str, ...], wildcards: Wildcards) -> JobSpec:
        pose_weights = self.settings.weights.pose
        model_names = {
            f"weights.pose.{key}": Path(name).expanduser() for key, name in pose_weights.items()
        }
        model_names |= {setting: model["name"] for setting, model in self.models.items()}
        files = self._get_paths(names, wildcards)
        user_files = [Path(files[column]) for column in FILE_COLUMNS[:2] if column in files]
        settings: dict[str, Any] = {}
        if stage == "weights":
            settings["models"] = self.models
        if stage in _ALL_ROWS_STAGES:
            settings["rows"] = [self.rows[view] for view in self._usable_views]
        if stage == "dataset":
            settings["skipped_rows"] = self._describe_skipped_rows()
        if stage == "train":  # not in its fingerprint: another test set must not retrain a model
            settings["tests"] = self.experiments.get_checked_tests(wildcards)
        if stage == "triangulate":
            views = self._get_dependencies(stage, wildcards)[0]["views"]
            settings["videos"] = {view: self.rows[view].video for view in views}
            user_files += settings["videos"].values()
        return JobSpec(
            title=" ".join([stage, *wildcards.values()]),
            settings=settings,
            files=files,
            environment={
                WEIGHTS_DIRECTORY_ENV_VAR: str(get_weights_directory(self.settings.weights.folder)),
                MODEL_PATHS_ENV_VAR: json.dumps(model_names, default=str),
            },
            file_fingerprints={
                str(path): self._parameters.get_file_fingerprint(path)
                for path in user_files
                if not self.is_simulated
            },
            skips_row_errors=self.skips_row_errors and "view" in wildcards,
        )

    def _get_paths(self, names: Iterable[str], wildcards: Wildcards) -> dict[str, str]:
        paths = {"sheet": self.sheet, "results": self.results}
        return {
            name: str(paths[name] if name in paths else getattr(self.rows[wildcards["view"]], name))
            for name in sorted(names)
        }
