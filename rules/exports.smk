rule exports:
    """Export a dataset for YOLO-pose, DeepLabCut, SLEAP and MMPose."""
    input:
        [results / "exports" / name for name in study.settings.exports.formats],


rule export:
    """Write one tool's files, with symlinks to the images."""
    input:
        [get_annotation_path(results / study.settings.exports.dataset, split) for split in SPLITS],
    output:
        export_directory=update(directory(results / "exports/{format}")),
    log:
        logs / "export_{format}.log",
    conda:
        "../envs/exports.yaml"
    resources:
        mem_mb=study.request_memory("export"),
        runtime=study.request_runtime("export"),
    params:
        job=study.build_job("export", "results"),
    shell:
        "{params.job} --log={log:q} --output_directory={output.export_directory:q}"
