"""The Snakemake attributes that the adapter replaces exist, and other rules keep their defaults."""

import inspect
from pathlib import Path
from types import SimpleNamespace

import pytest
from running import list_jobs, run_snakemake
from snakemake.api import Workflow
from snakemake.persistence import PersistenceBase

from rewild.workflow.snakemake_adapter import disable_output_backups, replace_rerun_triggers

SNAKEFILE = """
from rewild.workflow.machine import workflow_file

include: workflow_file()

onsuccess:
    print("user handler ran")

rule write_value:
    output: "value.txt"
    params: value=os.environ["VALUE"]
    shell: "echo {params.value} > {output}"
"""


@pytest.mark.parametrize(
    "name",
    [
        "backup_output",
        "restore_output",
        "has_metadata",
        "has_outdated_metadata",
        "params_changed",
        "input_changed",
        "code_changed",
        "software_stack_changed",
    ],
)
def test_persistence_has_replaced_method(name):
    assert callable(getattr(PersistenceBase, name))


def test_workflow_has_wrapped_methods():
    parameters = inspect.signature(Workflow.execute).parameters

    assert {"executor_plugin", "scheduler_plugin"} <= parameters.keys()
    assert callable(Workflow._prepare_dag)


def test_backups_are_disabled_only_inside_results():
    backed_up = []
    persistence = SimpleNamespace(backup_output=backed_up.append, restore_output=lambda _: False)
    disable_output_backups(persistence, Path("results"))

    for path in (Path("results/wild/card.json"), Path("notes.txt")):
        persistence.backup_output(path)

    assert backed_up == [Path("notes.txt")]
    assert persistence.restore_output(Path("results/wild/card.json"))
    assert not persistence.restore_output(Path("notes.txt"))


def test_rerun_triggers_of_other_rules_are_unchanged():
    names = "has_metadata has_outdated_metadata params_changed input_changed code_changed"
    persistence = SimpleNamespace(**dict.fromkeys(names.split(), lambda job: "default"))
    replace_rerun_triggers(persistence, skips_row_errors=False, uses_environments=True)

    job = SimpleNamespace(rule=SimpleNamespace(params={}))

    assert {getattr(persistence, name)(job) for name in names.split()} == {"default"}


def test_user_rule_keeps_its_output_handlers_and_rerun_triggers(tmp_path, monkeypatch):
    (tmp_path / "Snakefile").write_text("import os\n" + SNAKEFILE)

    for value in "12":
        monkeypatch.setenv("VALUE", value)
        output = run_snakemake(tmp_path, "write_value", snakefile="Snakefile", is_compact=True)

        assert list_jobs(output) == ["write_value"] and "user handler ran" in output
        assert (tmp_path / "value.txt").read_text() == f"{value}\n"
