rule matte:
    """Estimate the subject's alpha matte and foreground color, and inpaint the decoys."""
    input:
        study.get_simulated_inputs("video"),
        labels=rules.project.output.labels,
        inpainted=rules.inpaint.output.inpainted,
        masks=rules.segment.output.masks,
        plate=rules.segment.output.plate,
        manifest=get_work_path(results, "weights", "matte"),
    output:
        mattes=get_work_path(results, "matte"),
    log:
        logs / "matte/{view}.log",
    group:
        "sequence"
    conda:
        study.get_conda_environment("matte")
    threads: study.get_thread_count("matte")
    resources:
        mem_mb=study.request_memory("matte"),
        runtime=study.request_runtime("matte"),
        gpu=study.get_gpu_count("matte"),
    params:
        job=study.build_job("matte", "video"),
    shell:
        "{params.job} --log={log:q} --inpainted={input.inpainted:q} --masks={input.masks:q}"
        " --labels={input.labels:q} --plate={input.plate:q} --mattes={output.mattes:q}"
        " --manifest={input.manifest:q}"
