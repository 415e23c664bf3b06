sheet = study.get_simulated_inputs("sheet")


rule wild_dataset:
    """The subject without markers, on new backgrounds."""
    input:
        [get_annotation_path(results / "wild", split) for split in SPLITS],


rule clean_dataset:
    """The subject without markers, in the lab."""
    input:
        [get_annotation_path(results / "clean", split) for split in SPLITS],


rule lab_dataset:
    """The same frames, unmodified."""
    input:
        [get_annotation_path(results / "lab", split) for split in SPLITS],


rule splits:
    """Assign each subject to a split, which later runs keep."""
    input:
        sheet,
    output:
        splits=results / "work/splits.json",
    log:
        logs / "splits.log",
    localrule: True
    conda:
        "../envs/light.yaml"
    params:
        job=study.build_job("splits", "sheet", "results"),
    shell:
        "{params.job} --log={log:q} --splits={output.splits:q}"


rule dataset:
    """Replace a dataset in one step, once all its images are there."""
    input:
        splits=rules.splits.output.splits,
        inputs=study.expand_rows(rules.align.output.inputs),
        labels=study.expand_rows(rules.project.output.labels),
        masks=study.expand_rows(rules.segment.output.masks),
        images=study.expand_rows(results / "work/{dataset}/{view}"),
    output:
        annotations=[update(get_annotation_path(results / "{dataset}", split)) for split in SPLITS],
        card=report(update(results / "{dataset}/card.json"), category="Datasets"),
        left_out=report(update(results / "{dataset}/left_out.csv"), category="Datasets"),
    log:
        logs / "dataset_{dataset}.log",
    conda:
        "../envs/light.yaml"
    resources:
        mem_mb=study.request_memory("dataset"),
        runtime=study.request_runtime("dataset"),
    params:
        job=study.build_job("dataset", "results"),
    shell:
        "{params.job} --log={log:q} --splits={input.splits:q}"


rule preview:
    """Render the first sequences before and after processing."""
    input:
        dataset=rules.wild_dataset.input,
    output:
        image_path=report(update(results / "preview/before_after.jpg"), category="Preview"),
        video=report(update(results / "preview/before_after.mp4"), category="Preview"),
    log:
        logs / "preview.log",
    conda:
        "../envs/light.yaml"
    resources:
        mem_mb=study.request_memory("preview"),
        runtime=study.request_runtime("preview"),
    params:
        job=study.build_job("preview", "results"),
    shell:
        "{params.job} --log={log:q} --image_path={output.image_path:q} --video={output.video:q}"
