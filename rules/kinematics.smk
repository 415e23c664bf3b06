rule trc:
    """A model's keypoints in 3D, for each sequence with several cameras."""
    input:
        experiments.make_kinematics_targets(".trc"),


rule joint_angles:
    """The joint angles of the user's OpenSim model, for the same sequences."""
    input:
        experiments.make_kinematics_targets(".mot"),


rule triangulate:
    """Predict the keypoints in each camera, and triangulate them."""
    input:
        experiments.list_triangulation_inputs,
    output:
        trc=update(results / "kinematics/{sequence}.trc"),
    log:
        logs / "triangulate/{sequence}.log",
    conda:
        "../envs/pose.yaml"
    threads: study.get_thread_count("triangulate")
    resources:
        mem_mb=study.request_memory("triangulate"),
        runtime=study.request_runtime("triangulate"),
        gpu=study.get_gpu_count("triangulate"),
    params:
        job=study.build_job("triangulate", "results"),
    shell:
        "{params.job} --log={log:q} --trc={output.trc:q}"


rule inverse_kinematics:
    """Scale the OpenSim model, and fit it to the keypoints."""
    input:
        trc=rules.triangulate.output.trc,
    output:
        angles=update(results / "kinematics/{sequence}.mot"),
        scaled_model=update(results / "kinematics/{sequence}.osim"),
    log:
        logs / "inverse_kinematics/{sequence}.log",
    conda:
        "../envs/opensim.yaml"
    resources:
        mem_mb=study.request_memory("joint_angles"),
        runtime=study.request_runtime("joint_angles"),
    params:
        job=study.build_job("joint_angles"),
    shell:
        "{params.job} --log={log:q} --trc={input.trc:q} --angles={output.angles:q}"
        " --scaled_model={output.scaled_model:q}"
