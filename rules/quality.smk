rule audit_view:
    """Measure one sequence's flicker, and extract the probe's patches."""
    input:
        labels=rules.project.output.labels,
        masks=rules.segment.output.masks,
        mattes=rules.matte.output.mattes,
        images=rules.composite.output.images,
    output:
        samples=get_work_path(results, "audit"),
    log:
        logs / "audit_view/{view}.log",
    group:
        "sequence"
    conda:
        "../envs/light.yaml"
    resources:
        mem_mb=study.request_memory("audit_view"),
        runtime=study.request_runtime("audit_view"),
    params:
        job=study.build_job("audit_view"),
    shell:
        "{params.job} --log={log:q} --labels={input.labels:q} --masks={input.masks:q}"
        " --mattes={input.mattes:q} --images={input.images:q} --samples={output.samples:q}"


rule audit:
    """Report each sequence's quality, and whether inpainting reveals the labels."""
    input:
        study.expand_rows(rules.audit_view.output.samples),
    output:
        report=report(update(results / "audit/report.csv"), category="Audit"),
    log:
        logs / "audit.log",
    conda:
        "../envs/weights.yaml"
    threads: study.get_thread_count("audit")
    resources:
        mem_mb=study.request_memory("audit"),
        runtime=study.request_runtime("audit"),
    params:
        job=study.build_job("audit", "results"),
    shell:
        "{params.job} --log={log:q} --report={output.report:q}"


rule review_view:
    """Write one sequence's images, outlines and labels for the review page."""
    input:
        study.get_simulated_inputs("video"),
        labels=rules.project.output.labels,
        inpainted=rules.inpaint.output.inpainted,
        masks=rules.segment.output.masks,
    output:
        images=directory(get_work_path(results, "review")),
    log:
        logs / "review_view/{view}.log",
    group:
        "sequence"
    conda:
        "../envs/light.yaml"
    resources:
        mem_mb=study.request_memory("review_view"),
        runtime=study.request_runtime("review_view"),
    params:
        job=study.build_job("review_view", "video"),
    shell:
        "{params.job} --log={log:q} --labels={input.labels:q} --inpainted={input.inpainted:q}"
        " --masks={input.masks:q} --images={output.images:q}"


rule review:
    """Write a page that shows the worst frames first, and records corrections."""
    input:
        sheet,
        rules.wild_dataset.input,
        study.expand_rows(rules.review_view.output.images),
    output:
        page=update(results / "review/index.html"),
    log:
        logs / "review.log",
    conda:
        "../envs/light.yaml"
    resources:
        mem_mb=study.request_memory("review"),
        runtime=study.request_runtime("review"),
    params:
        job=study.build_job("review", "sheet", "results"),
    shell:
        "{params.job} --log={log:q} --page={output.page:q}"
