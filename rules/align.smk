rule align:
    """Synchronize the markers with the video, and check the camera against the detections."""
    input:
        study.validate_inputs,
        study.get_simulated_inputs("video", "markers", "calibration"),
    output:
        aligned=get_work_path(results, "align"),
        inputs=get_work_path(results, "inputs"),
    log:
        logs / "align/{view}.log",
    priority: 1
    group:
        "sequence"
    conda:
        "../envs/light.yaml"
    threads: study.get_thread_count("align")
    resources:
        mem_mb=study.request_memory("align"),
        runtime=study.request_runtime("align"),
    params:
        job=study.build_job("align", "video", "markers", "calibration"),
    shell:
        "{params.job} --log={log:q} --aligned={output.aligned:q} --inputs={output.inputs:q}"
