"""The job of the rule `project`."""

from pathlib import Path

from rewild.artifacts.labels import AlignedTrial
from rewild.io.video import create_frame_reader
from rewild.runner.process import logger
from rewild.stages.project.projection import project_markers
from rewild.stages.project.settings import ProjectParameters


def run(parameters: ProjectParameters, video: Path, aligned: Path, labels: Path) -> None:
    frame_labels = project_markers(
        create_frame_reader(video), AlignedTrial.load(aligned), parameters
    )
    logger.info("The subject is in view in %d frames", len(frame_labels.frame_indices))
    frame_labels.save(labels)
