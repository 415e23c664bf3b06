"""Which pose models are trained on what, where they are tested, and what those jobs depend on."""

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from pathlib import Path

import msgspec

from rewild.artifacts.paths import get_model_path, get_scores_path, get_work_path
from rewild.captures.sheet_row import SheetRow
from rewild.config import CocoFile, Settings, Training
from rewild.datasets.source_specs import (
    Animal3dSource,
    CocoSource,
    DatasetSource,
    StudySource,
    list_study_annotation_paths,
)
from rewild.errors import find_closest_match
from rewild.keypoints import animal3d
from rewild.kinematics.settings import TriangulateParameters
from rewild.pose.evaluation.settings import (
    EvaluateParameters,
    EvaluationSet,
    KeypointMapSources,
    ReportedRun,
    ReportParameters,
)
from rewild.pose.train.settings import TrainParameters
from rewild.workflow.fingerprints import compute_code_hash, compute_digest
from rewild.workflow.job_parameters import JobDependencies, resolve_splits
from rewild.workflow.jobs import Wildcards
from rewild.workflow.models import get_required_backbone
from rewild.workflow.user_files import fingerprint_dataset, fingerprint_file, open_digest_cache


@dataclass(frozen=True)
class TrainingRun:
    model: str
    variant: str  # the training set, or the initialization in `finetune`
    seed: int
    train: tuple[DatasetSource, ...]
    val: DatasetSource | None = None
    size_reference: DatasetSource | None = None  # `train` is subsampled to its frame count

    @property
    def name(self) -> str:
        return f"{self.model}_{self.variant}_{self.seed}"

    @property
    def sources(self) -> list[DatasetSource]:
        return [source for source in (*self.train, self.val, self.size_reference) if source]


class Experiments:
    STAGES = ("backbone", "train", "evaluate", "pose_report", "triangulate", "joint_angles")

    def __init__(self, settings: Settings, results: Path, rows: dict[str, SheetRow]) -> None:
        self._settings, self._results, self._rows = settings, results, rows
        self._digests = open_digest_cache()
        self._get_runs = cache(lambda task: {run.name: run for run in self._plan_runs(task)})

    def get_dependencies(self, stage: str, wildcards: Wildcards) -> JobDependencies:
        """Return the job's arguments, and the fingerprints of the user's files that it reads."""
        settings, task = self._settings, wildcards.get("task", "")
        match stage:
            case "backbone":
                return {"models": get_required_backbone(settings, wildcards["model"])}, {}
            case "train":
                train = self._build_train_parameters(task, self._get_run(wildcards))
                return {"parameters": train, "device": settings.device}, {}
            case "evaluate":
                tests = self._get_test_sources(task)
                evaluate = EvaluateParameters(task, tuple(map(EvaluationSet._make, tests.items())))
                states = {
                    title: self._fingerprint_source(source) for title, source in tests.items()
                }
                return {"parameters": evaluate, "device": settings.device}, states
            case "pose_report":
                return {"parameters": self._build_report_parameters(task)}, {}
            case "triangulate":
                kinematics = settings.kinematics
                arguments = {
                    "parameters": TriangulateParameters(
                        kinematics.low_pass_hz, kinematics.min_confidence
                    ),
                    "views": self._get_views(wildcards),
                    "device": settings.device,
                    "model": self._pose_model_path,
                }
                return arguments, {"kinematics.pose_model": self._fingerprint_pose_model()}
            case "joint_angles":
                if settings.kinematics.opensim_model is None:
                    sys.exit(
                        "joint_angles needs a model: set kinematics.opensim_model to its .osim."
                    )
                model = Path(settings.kinematics.opensim_model).expanduser()
                states = {"the OpenSim model": fingerprint_file(model, self._digests)}
                return {"model": model, "scale": settings.kinematics.scale}, states
        raise KeyError(stage)

    def get_checked_tests(self, wildcards: Wildcards) -> dict[str, DatasetSource]:
        """Return the test sets that a training validates before it starts.

        The study's datasets have the same labels, so the one that is trained on stands for all.
        """
        trained_on = _find_study_source(self._get_run(wildcards).train)
        return {
            title: StudySource(trained_on.dataset, "test")
            if trained_on and isinstance(source, StudySource)
            else source
            for title, source in self._get_test_sources(wildcards["task"]).items()
            if not self._lacks_subjects(source)  # an error only if a target evaluates the model
        }

    # Input functions of the rules.

    def list_training_inputs(self, wildcards: Wildcards) -> list[Path]:
        run = self._get_run(wildcards)
        self._require_subjects(sources := run.sources)
        # Only a first training waits for the test sets, or their changes would retrain a model.
        if not get_model_path(self._results, wildcards["task"], run.name).exists():
            sources += self.get_checked_tests(wildcards).values()
        return self._list_inputs(sources)

    def list_test_inputs(self, wildcards: Wildcards) -> list[Path]:
        self._require_subjects(sources := self._get_test_sources(wildcards["task"]).values())
        return self._list_inputs(sources)

    def list_backbone_inputs(self, wildcards: Wildcards) -> list[Path]:
        run = self._get_run(wildcards)
        needs_weights = run.variant != "scratch" and get_required_backbone(
            self._settings, run.model
        )
        if run.variant == "pretrained" and not needs_weights:
            sys.exit(
                f"{run.model} has no default weights. Name a COCO pose checkpoint in "
                f"weights.pose.{run.model}, or set finetune.starts to [scratch]."
            )
        return [get_work_path(self._results, "backbone", run.model)] if needs_weights else []

    def list_backbone_manifests(self, wildcards: Wildcards) -> list[Path]:
        runs = ({"task": "pose", "run": name} for name in self._get_runs("pose"))
        return [path for run in runs for path in self.list_backbone_inputs(run)]

    def list_score_paths(self, wildcards: Wildcards) -> list[Path]:
        task = wildcards["task"]
        return [get_scores_path(self._results, task, name) for name in self._get_runs(task)]

    def list_triangulation_inputs(self, wildcards: Wildcards) -> list[Path]:
        stages = ("align", "inputs", "inpaint", "segment")
        files = [
            get_work_path(self._results, stage, view)
            for stage, view in product(stages, self._get_views(wildcards))
        ]
        return [*files, self._pose_model_path]

    def make_kinematics_targets(self, suffix: str) -> Callable[[Wildcards], list[Path]]:
        """Return an input function that lists one file per multi-camera sequence."""

        def list_targets(wildcards: Wildcards) -> list[Path]:
            names = [name for name, views in self._views_by_sequence.items() if len(views) > 1]
            if not names:
                sys.exit("No sequence of the sheet has two cameras. Add a row for each camera.")
            return [self._results / "kinematics" / (name + suffix) for name in names]

        return list_targets

    def _list_inputs(self, sources: Iterable[DatasetSource]) -> list[Path]:
        """Include the cards: new backgrounds leave the annotations' checksums unchanged."""
        annotations = list_study_annotation_paths(self._results, sources)
        return [*annotations, *{path.parents[1] / "card.json": None for path in annotations}]

    def _get_run(self, wildcards: Wildcards) -> TrainingRun:
        return self._get_runs(wildcards["task"])[wildcards["run"]]

    def _build_train_parameters(self, task: str, run: TrainingRun) -> TrainParameters:
        section = self._settings.finetune if task == "finetune" else self._settings.pose
        parameters = TrainParameters(
            architecture=run.model,
            seed=run.seed,
            train=run.train,
            val=run.val,
            size_reference=run.size_reference,
            root=self._settings.pose.root if task == "pose" else None,
            **section.model_dump(include=Training.model_fields.keys() - {"seeds"}),
        )
        version_parts = [
            msgspec.to_builtins(parameters, enc_hook=lambda path: path.name),
            self._settings.device,
            compute_code_hash("rewild.pose.train.job"),
            [self._fingerprint_source(source) for source in run.sources],
        ]
        return replace(parameters, version=compute_digest(version_parts))

    def _build_report_parameters(self, task: str) -> ReportParameters:
        runs = tuple(
            ReportedRun(run.name, run.model, run.variant) for run in self._get_runs(task).values()
        )
        if task != "animal3d":
            return ReportParameters(task, runs)
        study_source = StudySource(self._settings.pose.datasets[0], "train")
        map_sources = KeypointMapSources(study_source, self._build_animal3d_source("test"))
        return ReportParameters(task, runs, map_sources)

    def _plan_runs(self, task: str) -> Iterator[TrainingRun]:
        return self._plan_finetune_runs() if task == "finetune" else self._plan_benchmark_runs(task)

    def _plan_finetune_runs(self) -> Iterator[TrainingRun]:
        finetune = self._settings.finetune
        train = tuple(_build_source(dataset, "train") for dataset in finetune.datasets)
        val = None
        if finetune.patience:
            if (study_source := _find_study_source(train)) is None:
                sys.exit("finetune.patience needs one of the study's datasets to validate on.")
            val = StudySource(study_source.dataset, "val")
        for model, start, seed in product(finetune.models, finetune.starts, finetune.seeds):
            yield TrainingRun(model, start, seed, train, val)

    def _plan_benchmark_runs(self, task: str) -> Iterator[TrainingRun]:
        pose = self._settings.pose
        animal3d_train = self._build_animal3d_source("train") if task == "animal3d" else None
        for model, seed in product(pose.models, pose.seeds):
            if animal3d_train:
                animal3d_val = self._build_animal3d_source("val")
                reference = StudySource(pose.datasets[0], "train")
                yield TrainingRun(
                    model, "animal3d", seed, (animal3d_train,), animal3d_val, reference
                )
            for dataset in pose.datasets:
                train, val = StudySource(dataset, "train"), StudySource(dataset, "val")
                yield TrainingRun(model, dataset, seed, (train,), val, animal3d_train)

    def _get_test_sources(self, task: str) -> dict[str, DatasetSource]:
        """Return the task's test sets by their unique titles."""
        if task == "animal3d":
            return {"animal3d": self._build_animal3d_source("test")}
        datasets = self._settings.pose.datasets if task == "pose" else self._settings.finetune.tests
        sources: dict[str, DatasetSource] = {}
        for number, source in enumerate(
            (_build_source(dataset, "test") for dataset in datasets), 1
        ):
            title = source.dataset if isinstance(source, StudySource) else source.annotations.name
            sources[f"{title} ({number})" if title in sources else title] = source
        return sources

    def _build_animal3d_source(self, split: str) -> Animal3dSource:
        section = self._settings.animal3d
        if section.folder is None:
            sys.exit(
                "Set animal3d.folder to the directory with Animal3D's train.json and test.json."
            )
        keypoint_map = section.keypoint_map
        for name in keypoint_map.keys() - set(animal3d.KEYPOINT_NAMES):
            suggestion = find_closest_match(name, animal3d.KEYPOINT_NAMES, cutoff=0)
            sys.exit(f'animal3d.markers: Animal3D has no "{name}". Did you mean "{suggestion}"?')
        if len(set(keypoint_map.values())) < max(len(keypoint_map), 3):
            sys.exit("animal3d.markers needs three pairs or more, and each marker only once.")
        return Animal3dSource(Path(section.folder).expanduser(), split, dict(keypoint_map))

    def _fingerprint_source(self, source: DatasetSource) -> object:
        match source:
            case Animal3dSource(directory):
                paths = [directory / f"{split}.json" for split in ("train", "test")]
                return [fingerprint_dataset(path, directory, self._digests) for path in paths]
            case CocoSource(annotations, image_directory):
                return fingerprint_dataset(annotations, image_directory, self._digests)
        return None  # the study's own datasets are rule inputs

    def _fingerprint_pose_model(self) -> object:
        """A model of this study may not exist yet, so its task and run identify it."""
        path = self._pose_model_path
        for task in ("pose", "animal3d", "finetune"):
            if path == get_model_path(self._results, task, path.parent.name):
                return [task, path.parent.name]
        return fingerprint_file(path, self._digests)

    @cached_property
    def _populated_splits(self) -> set[str]:
        splits = resolve_splits(self._settings, self._results, self._rows, self._digests)
        return set(splits.values())

    def _lacks_subjects(self, source: DatasetSource) -> bool:
        return isinstance(source, StudySource) and source.split not in self._populated_splits

    def _require_subjects(self, sources: Iterable[DatasetSource]) -> None:
        for source in sources:
            if isinstance(source, StudySource) and self._lacks_subjects(source):
                sys.exit(
                    f"The {source.split} split has no subject. Training needs a subject in each of "
                    "train, val and test: add subjects, or set the sheet's subject and split "
                    "columns."
                )

    @cached_property
    def _views_by_sequence(self) -> dict[str, list[str]]:
        views: dict[str, list[str]] = {}
        for view in sorted(self._rows):
            views.setdefault(view.partition(".")[0], []).append(view)
        return views

    def _get_views(self, wildcards: Wildcards) -> list[str]:
        return self._views_by_sequence[wildcards["sequence"]]

    @property
    def _pose_model_path(self) -> Path:
        if configured_path := self._settings.kinematics.pose_model:
            return Path(configured_path).expanduser()
        return get_model_path(self._results, "finetune", next(iter(self._get_runs("finetune"))))


def _build_source(dataset: str | CocoFile, split: str) -> StudySource | CocoSource:
    if isinstance(dataset, str):
        return StudySource(dataset, split)
    return CocoSource(Path(dataset.annotations).expanduser(), Path(dataset.images).expanduser())


def _find_study_source(sources: Iterable[DatasetSource]) -> StudySource | None:
    return next((source for source in sources if isinstance(source, StudySource)), None)
