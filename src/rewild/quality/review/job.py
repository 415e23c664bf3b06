"""The job of the rule `review`: a page with every frame's quality and the saved corrections."""

import json
from pathlib import Path
from typing import Any

from rewild.artifacts.masks import read_segmented_frames
from rewild.artifacts.paths import get_work_path
from rewild.artifacts.publishing import link_files, publish_directory
from rewild.artifacts.row_selection import select_good_rows
from rewild.captures.corrections import CORRECTIONS_FILE_NAME, read_corrections
from rewild.captures.sheet_row import SheetRow
from rewild.runner.process import print_status
from rewild.stages.segment.frame_checks import REJECTION_REASONS


def run(rows: list[SheetRow], sheet: Path, results: Path, page: Path, image_format: str) -> None:
    rows = select_good_rows(rows, results, "wild", "review")
    corrections = sheet.with_name(CORRECTIONS_FILE_NAME)
    study = {
        "correctionsFile": str(corrections),
        "corrections": read_corrections(corrections).model_dump(),
        "imageFormat": image_format,
        "reasons": REJECTION_REASONS,
        "sequences": [_describe_sequence(results, row) for row in rows],
    }
    template = Path(__file__).with_name("review.html").read_text("utf-8")
    script = Path(__file__).with_name("review.js").read_text("utf-8")
    # "<" is escaped so that a sequence name cannot close the script element.
    study_json = json.dumps(study, separators=(",", ":")).replace("<", "\\u003c")
    html = template.replace("/* script */", f"const study = {study_json};\n{script}")
    with publish_directory(page.parent, results, keeps_user_files=True) as directory:
        (directory / page.name).write_text(html, "utf-8")
        for row in rows:
            link_files(get_work_path(results, "review", row.view), directory / "frames" / row.view)
    print_status(f"Open {page} in a browser.")


def _describe_sequence(results: Path, row: SheetRow) -> dict[str, Any]:
    """Return an element of `study.sequences` in review.js, with each frame's most severe check."""
    frames = []
    for frame in read_segmented_frames(get_work_path(results, "segment", row.view)):
        check, severity = max(frame.quality.severities.items(), key=lambda item: item[1])
        frames.append([frame.frame_index, severity, check, frame.quality.rejection_reason])
    return {"sequence": row.sequence, "camera": row.camera, "view": row.view, "frames": frames}
