"""The cores, GPUs and interpreter of a run. `workflow` is Snakemake's object of that name."""

import os
import shlex
import sys
from pathlib import Path
from typing import Any

_CLUSTER_JOB_CORES = 4  # for the large models; the other jobs take one
# OpenBLAS's idle threads spin, and would occupy the job's cores.
_SINGLE_THREADED_BLAS = "OPENBLAS_NUM_THREADS=1"


class Machine:
    """A single local core. `SnakemakeMachine` describes the actual run."""

    python = "python"  # the command that starts it in a job

    @property
    def cores(self) -> int:
        return 1

    @property
    def is_cluster(self) -> bool:
        return False

    @property
    def should_check_files(self) -> bool:
        return True


class SnakemakeMachine(Machine):
    """The properties are valid once the Snakefile is parsed, when the executor is known."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self.python = f"{_SINGLE_THREADED_BLAS} {_get_interpreter_command(workflow)}"

    @property
    def cores(self) -> int:
        """A local run uses no more cores than there are: more jobs only cost memory and time."""
        if self.is_cluster:
            return _CLUSTER_JOB_CORES
        available = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
        return min(self._workflow.resource_settings.cores or 1, available or 1)

    @property
    def is_cluster(self) -> bool:
        return not self._workflow.local_exec or self._workflow.remote_exec

    @property
    def should_check_files(self) -> bool:
        return self._workflow.is_main_process  # a cluster's job would check the whole sheet again


def workflow_file() -> str:
    """Return the path of rewild's Snakefile, in the installed package or in a checkout."""
    packaged = Path(__file__).with_name("Snakefile")
    return str(packaged if packaged.exists() else Path(__file__).parents[3] / "Snakefile")


def register_resources(workflow: Any, machine: Machine) -> None:
    workflow.register_resource("fetching", 1)  # one job at a time, so that no model comes twice
    if not machine.is_cluster:
        workflow.register_resource("_cores", machine.cores)
        if "gpu" not in workflow.global_resources.keys():  # noqa: SIM118  (it is no dict)
            workflow.register_resource("gpu", 1)  # otherwise all jobs load their models at once


def _get_interpreter_command(workflow: Any) -> str:
    if not workflow.deployment_settings.deployment_method:
        return shlex.quote(sys.executable)
    # The environments in envs/ hold the libraries, and this copy of rewild supplies the code:
    # the package alone, as its neighbours in site-packages would hide the environment's.
    return f"python {shlex.quote(str(Path(__file__).with_name('launch.py')))}"
