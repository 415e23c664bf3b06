"""One of rewild's jobs in Snakemake's job graph: its specification, and why it must run again."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from rewild.runner.job_files import JobSpec, read_job_record
from rewild.runner.row_errors import read_row_error
from rewild.workflow.jobs import JobFingerprint, StageJob, describe_differences
from rewild.workflow.output_checks import find_damaged_outputs


class PlannedJob:
    def __init__(self, job: Any) -> None:
        self.job, self.wildcards = job, job.wildcards_dict
        self.stage_job: StageJob = job.rule.params.job
        self.outputs = [Path(output) for output in job.output]

    @staticmethod
    @cache
    def from_job(job: Any) -> "PlannedJob":
        """Return the same object for the same job, so that its fingerprint is computed once."""
        return PlannedJob(job)

    @cached_property
    def fingerprint(self) -> JobFingerprint:
        return self.stage_job.compute_fingerprint(self.wildcards)

    @property
    def record_path(self) -> Path:
        return self.stage_job.get_record_path(self.job.output)

    def find_rerun_reasons(self, skips_row_errors: bool) -> list[str]:
        if not self.outputs:
            return []
        record = read_job_record(self.record_path)
        reasons = list(describe_differences(record, self.fingerprint))
        if record and not reasons:
            sizes = record.get("output_sizes", [])
            reasons += find_damaged_outputs(self.stage_job.results, self.outputs, sizes)
            if not skips_row_errors and read_row_error(self.outputs[0]):
                reasons.append("its row was skipped, and on_row_error is stop")
        return reasons

    def build_spec(self) -> JobSpec:
        spec = self.stage_job.build_spec(self.wildcards)
        return replace(
            spec,
            record=str(self.record_path) if self.outputs else "",
            fingerprint=self.fingerprint,
            # A job that takes all rows leaves out the failed ones itself.
            inputs=[] if "rows" in spec.settings else [str(path) for path in self.job.input],
            outputs=[str(path) for path in self.outputs],
            directory_outputs=[str(path) for path in self.job.output if path.is_directory],
        )

    def write_spec(self) -> None:
        self.build_spec().save(self.stage_job.get_spec_path(self.wildcards))


def is_stage_job(job: Any) -> bool:
    return is_stage_rule(job.rule)


def is_stage_rule(rule: Any) -> bool:
    return isinstance(rule.params.get("job"), StageJob)


def list_planned_jobs(jobs: Iterable[Any]) -> list[PlannedJob]:
    """Expand group jobs, and leave out the jobs of users' own rules."""
    members = (member for job in jobs for member in (job if job.is_group() else [job]))
    return [PlannedJob.from_job(job) for job in members if is_stage_job(job)]
