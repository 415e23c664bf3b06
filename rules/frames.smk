rule clean_frames:
    """Write the frames with the markers inpainted and the lab's background."""
    input:
        study.get_simulated_inputs("video"),
        inpainted=rules.inpaint.output.inpainted,
        masks=rules.segment.output.masks,
    output:
        images=directory(get_work_path(results, "clean")),
    log:
        logs / "clean_frames/{view}.log",
    group:
        "sequence"
    conda:
        "../envs/light.yaml"
    threads: study.get_thread_count("frames")
    resources:
        mem_mb=study.request_memory("frames"),
        runtime=study.request_runtime("frames"),
    params:
        job=study.build_job("frames", "video"),
    shell:
        "{params.job} --log={log:q} --inpainted={input.inpainted:q} --masks={input.masks:q}"
        " --images={output.images:q}"


rule lab_frames:
    """Write the same frames unprocessed."""
    input:
        study.get_simulated_inputs("video"),
        masks=rules.segment.output.masks,
    output:
        images=directory(get_work_path(results, "lab")),
    log:
        logs / "lab_frames/{view}.log",
    group:
        "sequence"
    conda:
        "../envs/light.yaml"
    threads: study.get_thread_count("frames")
    resources:
        mem_mb=study.request_memory("frames"),
        runtime=study.request_runtime("frames"),
    params:
        job=study.build_job("frames", "video"),
    shell:
        "{params.job} --log={log:q} --masks={input.masks:q} --images={output.images:q}"
