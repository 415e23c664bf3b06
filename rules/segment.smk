rule segment:
    """Segment the subject, apply the corrections, and check each frame."""
    input:
        study.get_simulated_inputs("video"),
        labels=rules.project.output.labels,
        inpainted=rules.inpaint.output.inpainted,
        manifest=get_work_path(results, "weights", "segment"),
    output:
        masks=get_work_path(results, "segment"),
        plate=get_work_path(results, "plate"),
    log:
        logs / "segment/{view}.log",
    priority: 1  # schedule the longest job and its dependencies first, and short jobs last
    group:
        "sequence"
    conda:
        study.get_conda_environment("segment")
    threads: study.get_thread_count("segment")
    resources:
        mem_mb=study.request_memory("segment"),
        runtime=study.request_runtime("segment"),
        gpu=study.get_gpu_count("segment"),
    params:
        job=study.build_job("segment", "video"),
    shell:
        "{params.job} --log={log:q} --labels={input.labels:q} --inpainted={input.inpainted:q}"
        " --manifest={input.manifest:q} --masks={output.masks:q} --plate={output.plate:q}"
