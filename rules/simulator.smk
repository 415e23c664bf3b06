if study.is_simulated:

    rule simulate:
        """Render a simulated dog, and write its video, markers, calibration and ground truth."""
        output:
            video=results / "simulated/walk_{seed}/video.mp4",
            markers=results / "simulated/walk_{seed}/markers.c3d",
            calibration=results / "simulated/walk_{seed}/calibration.toml",
            truth=results / "simulated/walk_{seed}/truth/truth.npz",
            unmarked=results / "simulated/walk_{seed}/truth/unmarked.mp4",
        log:
            logs / "simulate/walk_{seed}.log",
        group:
            "sequence"
        conda:
            "../envs/light.yaml"
        resources:
            mem_mb=study.request_memory("simulate"),
            runtime=study.request_runtime("simulate"),
        params:
            job=study.build_job("simulate"),
        shell:
            "{params.job} --log={log:q} --video={output.video:q}"

    rule simulated_sheet:
        """Write the sample sheet of the simulated captures."""
        output:
            sheet=study.sheet,
        log:
            logs / "simulated_sheet.log",
        localrule: True
        conda:
            "../envs/light.yaml"
        params:
            job=study.build_job("simulated_sheet"),
        shell:
            "{params.job} --log={log:q} --sheet={output.sheet:q}"
