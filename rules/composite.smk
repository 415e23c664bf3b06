rule composite:
    """Composite the subject over each background."""
    input:
        study.get_simulated_inputs("video"),
        inpainted=rules.inpaint.output.inpainted,
        masks=rules.segment.output.masks,
        mattes=rules.matte.output.mattes,
        labels=rules.project.output.labels,
        backgrounds=rules.background.output.backgrounds,
        origin=rules.background.output.origin,
    output:
        images=directory(get_work_path(results, "wild")),
    log:
        logs / "composite/{view}.log",
    group:
        "sequence"
    conda:
        "../envs/light.yaml"
    threads: study.get_thread_count("composite")
    resources:
        mem_mb=study.request_memory("composite"),
        runtime=study.request_runtime("composite"),
    params:
        job=study.build_job("composite", "video"),
    shell:
        "{params.job} --log={log:q} --inpainted={input.inpainted:q} --masks={input.masks:q}"
        " --labels={input.labels:q} --mattes={input.mattes:q} --backgrounds={input.backgrounds:q}"
        " --images={output.images:q}"
