"""A rule's one param: the command of its job, its specification, and what makes it run again."""

import json
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from rewild.runner.job_files import JobSpec
from rewild.runner.registry import JOB_MODULES
from rewild.workflow.fingerprints import (
    compute_code_hash,
    compute_digest,
)

Wildcards = Mapping[str, str]
JobFingerprint = dict[str, Any]
_JOBS_DIRECTORY = ".jobs"


@dataclass(frozen=True)
class StageJob:
    stage: str
    python: str
    results: Path
    get_dependencies: Callable[[str, Wildcards], tuple[dict[str, Any], Any]]
    get_context: Callable[[Wildcards], JobSpec]  # paths and the like, which rerun nothing

    def __call__(self, wildcards: Wildcards) -> str:
        path = self.get_spec_path(dict(wildcards.items()))
        return f"{self.python} -m rewild.runner {self.stage} {shlex.quote(str(path))}"

    def get_spec_path(self, wildcards: Wildcards) -> Path:
        name = "-".join([self.stage, *(wildcards[key] for key in sorted(wildcards))])
        return self.results / _JOBS_DIRECTORY / "specs" / f"{name}.json"

    def get_record_path(self, outputs: Sequence[str]) -> Path:
        return self.results / _JOBS_DIRECTORY / f"{Path(outputs[0]).relative_to(self.results)}.job"

    def build_spec(self, wildcards: Wildcards) -> JobSpec:
        context = self.get_context(wildcards)
        return replace(
            context, settings=self.get_dependencies(self.stage, wildcards)[0] | context.settings
        )

    def compute_fingerprint(self, wildcards: Wildcards) -> JobFingerprint:
        settings, file_states = self.get_dependencies(self.stage, wildcards)
        parts = {
            "settings": _flatten_parameters(settings),
            "code": compute_code_hash(JOB_MODULES[self.stage]),
            "files": {name: compute_digest(content) for name, content in file_states.items()},
        }
        return json.loads(json.dumps(parts, sort_keys=True))


def _flatten_parameters(settings: dict[str, Any]) -> dict[str, Any]:
    """Lift the fields of `parameters` to the top, without its paths, which may move."""
    flat = dict(settings)
    if (parameters := flat.pop("parameters", None)) is not None:
        flat |= {
            key: value for key, value in vars(parameters).items() if not isinstance(value, Path)
        }
    return msgspec.to_builtins(flat, enc_hook=lambda path: path.name)


def describe_differences(old: JobFingerprint | None, new: JobFingerprint) -> Iterator[str]:
    """Describe how a job's fingerprint differs from that in its record."""
    if old is None:
        yield "there is no record of a finished run"
        return
    if old["code"] != new["code"]:
        yield "its code changed"
    for name, value in new["settings"].items():
        if (old_value := old["settings"].get(name)) != value:
            is_short = (
                len(change := f"was {json.dumps(old_value)} and is {json.dumps(value)}") < 120
            )
            yield f"{name} {change if is_short else 'changed'}"
    for name in sorted(new["files"].keys() | old["files"].keys()):
        if old["files"].get(name) != new["files"].get(name):
            yield f"{name} changed"
