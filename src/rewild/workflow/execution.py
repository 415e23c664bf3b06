"""What happens around the jobs of one run: the lock, the job specifications and the output."""

import os
import sys
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from snakemake.exceptions import WorkflowError
from snakemake.scheduling import greedy

from rewild.errors import InputError
from rewild.runner.process import COMPACT_OUTPUT_ENV_VAR
from rewild.workflow.console import ProgressLine, SnakemakeOutputFilter, read_job_fraction
from rewild.workflow.machine import register_resources
from rewild.workflow.output_checks import reject_foreign_outputs, remove_temporary_files
from rewild.workflow.planned_job import PlannedJob, is_stage_rule, list_planned_jobs
from rewild.workflow.results_lock import check_results_lock, lock_results
from rewild.workflow.study import Study
from rewild.workflow.summary import summarize_errors, summarize_results


class Execution:
    """A context manager around a run, and that run's scheduler plugin."""

    def __init__(self, workflow: Any, study: Study, is_module: bool) -> None:
        self._workflow, self._study = workflow, study
        output = workflow.output_settings
        is_standalone = not is_module and all(r.norun or is_stage_rule(r) for r in workflow.rules)
        self._is_compact = is_standalone and not (
            output.verbose or output.printshellcmds or output.quiet or output.debug_dag
        )
        self._filter = SnakemakeOutputFilter()
        self._progress: ProgressLine | None = None
        self._jobs: list[PlannedJob] = []
        self._start_ns: int | None = None

    def __enter__(self) -> Self:
        self._workflow.execution_settings.keep_going = True  # a failed row must not stop the others
        try:
            check_results_lock(self._study.results)
        except InputError as error:
            sys.exit(str(error))
        if self._is_compact:
            os.environ[COMPACT_OUTPUT_ENV_VAR] = "1"
            self._filter.install_on_console()
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._progress:
            self._progress.stop_updates()
        self._filter.hides_errors = False
        if isinstance(error, InputError):
            sys.exit(str(error))
        if isinstance(error, OSError):
            sys.exit(f"{error}. Check the disk's space and permissions.")
        if isinstance(error, WorkflowError) and self._start_ns is not None:
            sys.exit(self._summarize_failure(error, self._start_ns))
        if error is None and self._workflow.dag and not self._workflow.touch:
            jobs = list_planned_jobs(self._workflow.dag.jobs)
            summary = summarize_results(self._study.results, jobs, self._jobs)
            print(summary, file=sys.stderr, end="")

    def scheduler(self, dag: Any, settings: Any, logger: Any) -> Self:
        """Snakemake's default solves an integer program per choice, which outlasts many a job."""
        self._greedy = greedy.Scheduler(dag, greedy.SchedulerSettings(), logger)
        return self

    def dag_updated(self) -> None:
        """Part of the scheduler plugin interface."""

    def select_jobs(self, selectable_jobs: list[Any], *arguments: Any) -> Any:
        if self._start_ns is None:
            try:
                self._start_run()
            except SystemExit as error:  # the scheduler would take it for an interrupt
                raise InputError(error.code) from None
        selected_jobs = self._greedy.select_jobs(selectable_jobs, *arguments)
        for job in list_planned_jobs(selected_jobs):
            if self._workflow.touch:
                job.build_spec().mark_finished()
            else:
                job.write_spec()
        return selected_jobs

    def _start_run(self) -> None:
        workflow, results = self._workflow, self._study.results
        register_resources(workflow, self._study.machine)  # --jobs lifts the scheduler's core limit
        self._study.print_warnings()
        self._jobs = list_planned_jobs(workflow.dag.needrun_jobs())
        for job in self._jobs:
            _ = job.fingerprint  # now, so that the next run notices a file changed during this one
            if job.outputs and not workflow.touch:
                reject_foreign_outputs(results, job.outputs, job.record_path)
        lock_results(results)
        remove_temporary_files(path for job in self._jobs for path in job.outputs)
        # A file's time, since a cluster's file system may have another clock.
        (marker := results / ".jobs/started").touch()
        self._start_ns = marker.stat().st_mtime_ns
        if self._is_compact:
            self._filter.is_running = self._filter.hides_errors = True
            weights = {
                job.job: self._study.estimate_work(job.stage_job.stage) for job in self._jobs
            }
            self._progress = ProgressLine(weights, self._get_job_fraction)
            self._progress.start_updates()

    def _get_job_fraction(self, job: Any) -> float:
        if self._workflow.dag.finished(job):
            return 1
        return read_job_fraction(Path(job.log[0])) if job in self._workflow.scheduler.running else 0

    def _summarize_failure(self, error: WorkflowError, start_ns: int) -> str:
        workflow, study = self._workflow, self._study
        if not workflow.scheduler.failed:
            if "At least one job" not in str(error):  # raised by the scheduler or the executor
                return str(error)
            return "Stopped. Finished work is kept: give the same command again to continue."
        logs = {Path(job.job.log[0]): job.wildcards.get("view") for job in self._jobs}
        summary = summarize_errors(logs, start_ns, study.rows, study.skips_row_errors)
        snakemake_log = " ".join(workflow.logger_manager.get_logfile())
        return "\n" + (
            summary.rstrip()
            or f"A job could not start or was stopped; {snakemake_log} "
            "has Snakemake's report. Check the disk's space and the memory, and give the same "
            "command again."
        )
