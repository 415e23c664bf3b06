"""The only module that replaces attributes of Snakemake's objects. It is tested with one version.

Three things have no public form that also works in a module, where `onstart` is ignored:

- A hook between parsing and execution: `Workflow.execute` and `Workflow._prepare_dag` are wrapped.
- Rerun triggers from records that move with the results: the persistence's queries are replaced.
- `update()` outputs without a backup: the persistence's backup methods are replaced.

Everything else uses Snakemake's settings, its logger and its scheduler plugin interface.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from rewild.workflow.execution import Execution
from rewild.workflow.machine import register_resources
from rewild.workflow.planned_job import PlannedJob, is_stage_job
from rewild.workflow.study import Study


def install_hooks(workflow: Any, study: Study) -> None:
    execute, prepare_dag = workflow.execute, workflow._prepare_dag

    def execute_with_hooks(**options: Any) -> Any:
        settings = options["executor_plugin"].common_settings
        if settings.dryrun_exec or not workflow.is_main_process:
            return execute(**options)
        with Execution(workflow, study, is_module) as execution:
            return execute(**options | {"scheduler_plugin": execution})

    def prepare_dag_with_hooks(*arguments: Any, **options: Any) -> None:
        register_resources(workflow, study.machine)  # the executor is unknown while parsing
        prepare_dag(*arguments, **options)
        workflow.dag_settings.force_incomplete = True  # as --rerun-incomplete
        disable_output_backups(workflow.persistence, study.results)
        if workflow.is_main_process:
            uses_environments = bool(workflow.deployment_settings.deployment_method)
            replace_rerun_triggers(workflow.persistence, study.skips_row_errors, uses_environments)

    is_module = not workflow.modifier.is_main_snakefile()
    workflow.execute, workflow._prepare_dag = execute_with_hooks, prepare_dag_with_hooks


def disable_output_backups(persistence: Any, results: Path) -> None:
    """Skip the backup of `update()` outputs in `results`, which jobs replace atomically.

    Restoring a backup could put old annotations beside new images. Without a successful restore,
    Snakemake deletes the outputs of a failed job.
    """
    backup, restore = persistence.backup_output, persistence.restore_output
    persistence.backup_output = lambda path: path.is_relative_to(results) or backup(path)
    persistence.restore_output = lambda path: path.is_relative_to(results) or restore(path)


def replace_rerun_triggers(
    persistence: Any, skips_row_errors: bool, uses_environments: bool
) -> None:
    """Compare each of rewild's jobs with its record in the results. Other jobs are unaffected.

    Snakemake keys its own records by path, and treats a missing one as "unchanged". A moved
    project or a lost `.snakemake` would keep stale results, or recompute valid ones.
    """

    def replace_query(name: str, query: Callable[[Any], Any]) -> None:
        default = getattr(persistence, name)
        setattr(
            persistence,
            name,
            lambda job, **options: query(job) if is_stage_job(job) else default(job, **options),
        )

    replace_query("has_metadata", lambda _: True)
    replace_query(
        "params_changed",
        lambda job: _RerunReasons(PlannedJob.from_job(job).find_rerun_reasons(skips_row_errors)),
    )
    for name in ("has_outdated_metadata", "input_changed", "code_changed"):
        replace_query(name, lambda _: ())
    if not uses_environments:
        replace_query("software_stack_changed", lambda _: ())


class _RerunReasons(list[str]):
    def __str__(self) -> str:
        return ", ".join(self)
