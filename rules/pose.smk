experiments = study.experiments


rule pose_benchmark:
    """Each 3D model, trained on each dataset and tested on each."""
    input:
        results / "pose/report.html",


rule animal3d_benchmark:
    """The same models on other species, beside models trained on those."""
    input:
        results / "animal3d/report.html",


rule finetune:
    """2D models on several datasets at once, from pretrained weights and from scratch."""
    input:
        results / "finetune/report.html",


rule pose_weights:
    """Only download the initial weights of `pose_benchmark`'s models, for offline use."""
    input:
        experiments.list_backbone_manifests,


rule backbone:
    """Resolve a pose model's initial weights, on the machine with network access."""
    output:
        manifest=get_work_path(results, "backbone", "{model}"),
    log:
        logs / "backbone_{model}.log",
    priority: 1  # a wrong name should not wait for the datasets
    localrule: True
    conda:
        "../envs/pose.yaml"
    params:
        job=study.build_job("backbone"),
    shell:
        "{params.job} --log={log:q} --manifest={output.manifest:q}"


rule train:
    """Train one model, resuming after its last epoch if it was interrupted."""
    input:
        experiments.list_training_inputs,
        backbone=experiments.list_backbone_inputs,
    output:
        model=update(get_model_path(results)),
        curves=update(get_model_path(results).with_name("curves.csv")),
    log:
        logs / "train/{task}/{run}.log",
    conda:
        "../envs/pose.yaml"
    threads: study.get_thread_count("train")
    resources:
        mem_mb=study.request_memory("train"),
        runtime=study.request_runtime("train"),
        gpu=study.get_gpu_count("train"),
    params:
        job=study.build_job("train", "results"),
    shell:
        "{params.job} --log={log:q} --backbone={input.backbone:q} --model={output.model:q}"
        " --curves={output.curves:q}"


rule evaluate:
    """Score and time one model."""
    input:
        experiments.list_test_inputs,
        model=rules.train.output.model,
    output:
        scores=get_scores_path(results),
    log:
        logs / "evaluate/{task}/{run}.log",
    conda:
        "../envs/pose.yaml"
    threads: study.get_thread_count("evaluate")  # all cores, as it measures latency
    resources:
        mem_mb=study.request_memory("evaluate"),
        runtime=study.request_runtime("evaluate"),
        gpu=study.get_gpu_count("evaluate"),
    params:
        job=study.build_job("evaluate", "results"),
    shell:
        "{params.job} --log={log:q} --model={input.model:q} --scores={output.scores:q}"


rule pose_report:
    """Write an experiment's HTML report and CSV tables."""
    input:
        experiments.list_score_paths,
    output:
        page=report(update(results / "{task}/report.html"), category="Pose"),
        scores=report(update(results / "{task}/scores.csv"), category="Pose"),
        keypoints=update(results / "{task}/keypoints.csv"),
    log:
        logs / "report_{task}.log",
    conda:
        "../envs/pose.yaml"
    resources:
        mem_mb=study.request_memory("pose_report"),
        runtime=study.request_runtime("pose_report"),
    params:
        job=study.build_job("pose_report", "results"),
    shell:
        "{params.job} --log={log:q} --page={output.page:q} --scores={output.scores:q}"
        " --keypoints={output.keypoints:q}"
