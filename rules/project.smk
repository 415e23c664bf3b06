rule project:
    """Label the frames with the subject in view, and estimate marker visibility."""
    input:
        study.get_simulated_inputs("video"),
        aligned=rules.align.output.aligned,
    output:
        labels=get_work_path(results, "project"),
    log:
        logs / "project/{view}.log",
    priority: 1
    group:
        "sequence"
    conda:
        "../envs/light.yaml"
    threads: study.get_thread_count("project")
    resources:
        mem_mb=study.request_memory("project"),
        runtime=study.request_runtime("project"),
    params:
        job=study.build_job("project", "video"),
    shell:
        "{params.job} --log={log:q} --aligned={input.aligned:q} --labels={output.labels:q}"
