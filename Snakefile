# Turns lab motion capture into in-the-wild training data: `snakemake --cores 8 wild_dataset`.

import sys
from pathlib import Path

from rewild.artifacts.paths import (
    SPLITS,
    get_annotation_path,
    get_model_path,
    get_overlay_path,
    get_scores_path,
    get_work_path,
)
from rewild.errors import InputError
from rewild.workflow.machine import SnakemakeMachine
from rewild.workflow.snakemake_adapter import install_hooks
from rewild.workflow.study import Study

if Path("config.yaml").exists():

    configfile: "config.yaml"


try:
    study = Study(config, SnakemakeMachine(workflow))
except InputError as error:
    sys.exit(str(error))

results = study.results
logs = results / "logs"
install_hooks(workflow, study)


wildcard_constraints:
    view=r"[^/]+",
    dataset="wild|clean|lab",
    seed=r"\d+",
    task="pose|animal3d|finetune",
    run=r"\w+",
    format=r"[a-z]+",
    sequence=r"[^/.]+",


include: "rules/simulator.smk"
include: "rules/weights.smk"
include: "rules/align.smk"
include: "rules/project.smk"
include: "rules/inpaint.smk"
include: "rules/segment.smk"
include: "rules/matte.smk"
include: "rules/background.smk"
include: "rules/composite.smk"
include: "rules/frames.smk"
include: "rules/datasets.smk"
include: "rules/check.smk"
include: "rules/quality.smk"
include: "rules/exports.smk"
include: "rules/pose.smk"
include: "rules/kinematics.smk"


rule all:
    default_target: True
    input:
        rules.wild_dataset.input,
