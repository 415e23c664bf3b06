# Every job here checks all the models, but a stage's manifest lists only its own. So a missing
# model stops the run at its start, and a changed one reruns no other stage.


rule stage_weights:
    """Resolve the models on the host with network access, and write one stage's manifest."""
    output:
        manifest=get_work_path(results, "weights", "{stage}"),
    log:
        logs / "weights_{stage}.log",
    priority: 2
    localrule: True
    conda:
        study.get_conda_environment("weights")
    resources:
        fetching=1,
    params:
        job=study.build_job("weights"),
    shell:
        "{params.job} --log={log:q} --manifest={output.manifest:q}"


rule weights:
    """Only download the models, for later offline runs."""
    log:
        logs / "weights.log",
    localrule: True
    conda:
        study.get_conda_environment("weights")
    params:
        job=study.build_job("weights"),
    shell:
        "{params.job} --log={log:q}"
