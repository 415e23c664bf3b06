"""The module that holds each job's `run` function.

No job may import this table, or its code hash would cover every other job.
"""

JOB_MODULES = {
    "align": "rewild.stages.align.job",
    "audit": "rewild.quality.audit.job",
    "audit_view": "rewild.quality.audit.view_job",
    "backbone": "rewild.pose.train.backbone_job",
    "background": "rewild.stages.background.job",
    "check": "rewild.quality.check.job",
    "check_view": "rewild.quality.check.view_job",
    "composite": "rewild.stages.composite.job",
    "dataset": "rewild.datasets.job",
    "evaluate": "rewild.pose.evaluation.job",
    "export": "rewild.datasets.exports.job",
    "frames": "rewild.stages.frames.job",
    "inpaint": "rewild.stages.inpaint.job",
    "joint_angles": "rewild.kinematics.joint_angles_job",
    "matte": "rewild.stages.matte.job",
    "pose_report": "rewild.pose.evaluation.report_job",
    "preview": "rewild.quality.preview.job",
    "project": "rewild.stages.project.job",
    "review": "rewild.quality.review.job",
    "review_view": "rewild.quality.review.view_job",
    "segment": "rewild.stages.segment.job",
    "simulate": "rewild.simulator.job",
    "simulated_sheet": "rewild.simulator.sheet_job",
    "splits": "rewild.datasets.splits.job",
    "train": "rewild.pose.train.job",
    "triangulate": "rewild.kinematics.triangulate_job",
    "weights": "rewild.stages.weights.job",
}
