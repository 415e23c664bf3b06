rule background:
    """Create one sequence's still backgrounds."""
    input:
        aligned=rules.align.output.aligned,
        manifest=get_work_path(results, "weights", "background"),
    output:
        backgrounds=directory(get_work_path(results, "background")),
        origin=get_work_path(results, "origin"),
    log:
        logs / "background/{view}.log",
    group:
        "sequence"
    conda:
        study.get_conda_environment("background")
    threads: study.get_thread_count("background")
    resources:
        mem_mb=study.request_memory("background"),
        runtime=study.request_runtime("background"),
        gpu=study.get_gpu_count("background"),
    params:
        job=study.build_job("background"),
    shell:
        "{params.job} --log={log:q} --aligned={input.aligned:q}"
        " --backgrounds={output.backgrounds:q} --manifest={input.manifest:q}"
        " --origin={output.origin:q}"
