rule check_view:
    """Read one row, align it, and draw its labels on a frame."""
    input:
        study.get_simulated_inputs("video", "markers", "calibration"),
    output:
        view_report=get_work_path(results, "check"),
        overlay=report(get_overlay_path(results), category="Check"),
    log:
        logs / "check_view/{view}.log",
    conda:
        "../envs/light.yaml"
    resources:
        mem_mb=study.request_memory("check_view"),
        runtime=study.request_runtime("check_view"),
    params:
        job=study.build_job("check_view", "video", "markers", "calibration"),
    shell:
        "{params.job} --log={log:q} --view_report={output.view_report:q} --overlay={output.overlay:q}"


rule check:
    """Report every row's offset, residual and errors, without downloading a model."""
    input:
        sheet,
        expand(rules.check_view.output, view=study.rows),
    log:
        logs / "check.log",
    localrule: True
    conda:
        "../envs/light.yaml"
    params:
        job=study.build_job("check", "sheet", "results"),
    shell:
        "{params.job} --log={log:q}"
