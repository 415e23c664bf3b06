"""The `rewild` command. Datasets and training are run by Snakemake."""

import logging
import math
import platform
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

from rewild.captures.subjects import UNKNOWN_SUBJECT
from rewild.errors import InputError
from rewild.stages.align.settings import AlignParameters

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None)
_MAX_EXAMPLE_COUNT = 6
_LICENSE_NOTICE = (
    "It uses ProPainter, which is for non-commercial use only, and YOLOv8, which is AGPL-3.0."
)


@app.callback()
def describe_app() -> None:
    """Turn lab motion capture into in-the-wild training data with exact 3D labels."""


@app.command("init")
def init_project(
    directory: Annotated[
        Path, typer.Argument(help="Contains the trials, and is only read.")
    ] = Path(),
    into: Annotated[Path, typer.Option(help="The project directory to write.")] = Path(),
    preset: Literal["light", "full", "paper"] = "light",
    subject_from: Annotated[
        str | None,
        typer.Option(
            help="Which part of a marker file's path is the subject: a directory level, counted "
            "from 1, or 'filename' for the first word of its name. [default: inferred]"
        ),
    ] = None,
) -> None:
    """Pair videos, marker files and calibrations, and write a sheet, a config and a Snakefile."""
    from rewild.discovery.project_directory import SHEET_FILE_NAME, initialize_project

    with _report_errors("--into"):
        rows, skipped_files, inference = initialize_project(directory, into, preset, subject_from)
    subjects = sorted({row.subject for row in rows})
    typer.echo(
        f"Wrote {len(rows)} row{'s' * (len(rows) > 1)} to {(into / SHEET_FILE_NAME).absolute()}."
    )
    if skipped_files:
        typer.echo("\n  ".join(["Not in the sheet:", *skipped_files]))
    if inference.alternatives is not None:
        command = ["rewild", "init", str(directory), "--into", str(into), "--preset", preset]
        typer.echo(
            _describe_alternatives(
                inference.alternatives, into / SHEET_FILE_NAME, shlex.join(command)
            )
        )
    elif subject_from is not None:
        typer.echo(f"The subjects are: {', '.join(subjects)}.")
    else:
        typer.echo(
            f"The subjects are guessed from the paths: {', '.join(subjects)}. Correct that column "
            "first, as it keeps each subject out of the other splits."
        )
    if preset != "light":
        typer.echo(f"You chose the preset {preset}. {_LICENSE_NOTICE}")
    elif _has_gpu():
        typer.echo(f"This machine has a GPU, so consider `preset: full`. {_LICENSE_NOTICE}")
    typer.echo(
        f"Then, in {into.absolute()}:\n"
        "  snakemake --cores 8 check\n  snakemake --cores 8 wild_dataset"
    )


@app.command("predict")
def predict_pose(
    model: Annotated[Path, typer.Argument(help="A model.safetensors that rewild trained.")],
    source: Annotated[Path, typer.Argument(help="An image, a directory of images or a video.")],
    out: Annotated[
        Path | None, typer.Option(help="A new directory. [default: predictions/SOURCE]")
    ] = None,
    box: Annotated[
        str | None, typer.Option(help="x,y,width,height of the subject, instead of the detector.")
    ] = None,
    detector: Annotated[
        str, typer.Option(help="A DETR: its id on huggingface.co, or its directory.")
    ] = "facebook/detr-resnet-50",
    weights_directory: Annotated[
        str | None, typer.Option("--weights-folder", help="The download cache, as weights.folder.")
    ] = None,
    device: Literal["auto", "cuda", "mps", "cpu"] = "auto",
) -> None:
    """Predict keypoints with a trained model, and write them with an overlay."""
    box_xywh = _parse_box(box) if box is not None else None
    from rewild.runner.process import configure_process, disable_gc_during_imports

    configure_process()
    with disable_gc_during_imports():
        from rewild.models.weights_directory import get_weights_directory
        from rewild.pose.inference.predict import KEYPOINTS_FILE_NAME, predict_keypoints

    _show_progress()
    out = out or Path("predictions", source.resolve().stem)
    weights = get_weights_directory(weights_directory)
    with _report_errors("--out"):
        image_count, detection_count = predict_keypoints(
            model, source, out, box_xywh, detector, weights, device
        )
    typer.echo(
        f"Found the subject in {detection_count} of {image_count} images. "
        f"Wrote {out / KEYPOINTS_FILE_NAME}."
    )
    if not detection_count:
        typer.echo("The detector found no person or animal. Give the subject's --box.", err=True)
        raise typer.Exit(1)


@app.command("remove-markers")
def remove_video_markers(
    video: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="The video to read.")],
    markers: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="The trial's C3D or TRC file.")
    ],
    calibration: Annotated[
        Path, typer.Option(exists=True, dir_okay=False, help="The camera's calibration file.")
    ],
    out: Annotated[Path, typer.Option(help="A new .mp4, .mov or .mkv file.")],
    camera: Annotated[
        str | None, typer.Option(help="The camera's name, if the calibration has several.")
    ] = None,
    diameter_mm: Annotated[
        float, typer.Option(help="The markers' diameter, from 1 to 100.")
    ] = AlignParameters.diameter_mm,
) -> None:
    """Write every frame of a video without its markers. Needs no project and no download."""
    if not 1 <= diameter_mm <= 100:  # unlike typer's range check, this rejects NaN
        raise typer.BadParameter(
            f"{diameter_mm:g} is not from 1 to 100.", param_hint="--diameter-mm"
        )
    from rewild.marker_removal import remove_markers

    _show_progress()
    with _report_errors("--out"):
        summary = remove_markers(video, markers, calibration, out, camera, diameter_mm)
    for warning in summary.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    typer.echo(
        f"Wrote {summary.frame_count} frames to {out}. "
        f"Markers were inpainted in {summary.inpainted_frame_count} of them."
    )


def _has_gpu() -> bool:
    is_apple_silicon = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    return is_apple_silicon or shutil.which("nvidia-smi") is not None


def _show_progress() -> None:
    progress_logger = logging.getLogger("rewild.progress")
    progress_logger.addHandler(logging.StreamHandler())
    progress_logger.setLevel(logging.INFO)


def _describe_alternatives(alternatives: dict[str, list[str]], sheet: Path, command: str) -> str:
    lines = [
        f'The paths are ambiguous about the subjects, so the subject is "{UNKNOWN_SUBJECT}"'
        " and all those rows go to train; val and test stay empty. To confirm the subjects, fill in"
        f" the subject column of {sheet}"
        + (", or delete that file and run one of:" if alternatives else ".")
    ]
    for subject_from, names in alternatives.items():
        ellipsis = ", ..." if len(names) > _MAX_EXAMPLE_COUNT else ""
        examples = ", ".join(names[:_MAX_EXAMPLE_COUNT]) + ellipsis
        lines.append(f"  {command} --subject-from {subject_from}  # {examples}")
    return "\n".join(lines)


def _parse_box(text: str) -> list[float]:
    try:
        x, y, width, height = box = [float(part) for part in text.replace(",", " ").split()]
        if min(width, height) > 0 and math.hypot(x, y, width, height) < 1e6:
            return box
    except ValueError:
        pass
    raise typer.BadParameter("Give x,y,width,height, such as 120,80,640,400.", param_hint="--box")


@contextmanager
def _report_errors(output_option: str) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        hint = f". Set {output_option} to a path in a writable directory."
        typer.echo(f"{error}{hint * isinstance(error, OSError)}", err=True)
        raise typer.Exit(1) from error
