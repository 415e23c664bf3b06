rule inpaint:
    """Inpaint the markers."""
    input:
        study.get_simulated_inputs("video"),
        labels=rules.project.output.labels,
        manifest=get_work_path(results, "weights", "inpaint"),
    output:
        inpainted=get_work_path(results, "inpaint"),
    log:
        logs / "inpaint/{view}.log",
    priority: 1
    group:
        "sequence"
    conda:
        study.get_conda_environment("inpaint")
    threads: study.get_thread_count("inpaint")
    resources:
        mem_mb=study.request_memory("inpaint"),
        runtime=study.request_runtime("inpaint"),
        gpu=study.get_gpu_count("inpaint"),
    params:
        job=study.build_job("inpaint", "video"),
    shell:
        "{params.job} --log={log:q} --labels={input.labels:q} --inpainted={output.inpainted:q}"
        " --manifest={input.manifest:q}"
